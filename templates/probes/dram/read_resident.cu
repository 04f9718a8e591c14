// Measures the DRAM read bandwidth with a grid-stride loop. The grid's size depends on the number
// of SMs, not on the buffer, and each block strides through the whole buffer with read-only loads
// (__ldg). The whole launch is timed, and the checksum is the sum of all words.
//
// This is the last method. In read_vector.cu and read_async.cu, each block reads one tile and
// ends.
#include "stream.cuh"

extern "C" __global__ void stream(SondeJob job, const uint4 *data) {
    u64 count = job.footprint / sizeof(uint4), stride = (u64)gridDim.x * blockDim.x, sum = 0;
#pragma unroll 4
    for (u64 i = first_in_tile(1); i < count; i += stride)
        sum += sum_of(__ldg(data + i));
    // A thread's sum can pass 32 bits here, so sonde_tally cannot be used.
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_xor_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&job.records[blockIdx.x % job.record_count].proof, sum);
}
