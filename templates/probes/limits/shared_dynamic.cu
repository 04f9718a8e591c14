// Writes every byte of its dynamic shared memory, and counts those that read back right.
#include "sonde.cuh"

extern __shared__ volatile unsigned char bytes[];

extern "C" __global__ void occupy(SondeJob job) {
    u32 size = job.footprint, right = 0;
    for (u32 i = threadIdx.x; i < size; i += blockDim.x)
        bytes[i] = (i + job.seed) % 251;
    __syncthreads();
    for (u32 i = threadIdx.x; i < size; i += blockDim.x)
        right += bytes[size - 1 - i] == (size - 1 - i + job.seed) % 251;
    atomicAdd(&job.records[0].proof, right + (threadIdx.x ? 0 : job.seed));
}
