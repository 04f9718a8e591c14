// Long-lived blocks stride through the whole buffer on the read-only path.
#include "stream.cuh"

extern "C" __global__ void stream(SondeJob job, const uint4 *data) {
    u64 count = job.footprint / sizeof(uint4), stride = (u64)gridDim.x * blockDim.x, sum = 0;
#pragma unroll 4
    for (u64 i = first_in_tile(1); i < count; i += stride)
        sum += sum_of(__ldg(data + i));
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_xor_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&job.records[blockIdx.x % job.record_count].proof, sum);
}
