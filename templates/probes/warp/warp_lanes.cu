// The first thread past the first whose lane id is 0 begins the second warp.
#include "sonde.cuh"

extern "C" __global__ void look(SondeJob job) {
    __shared__ u32 restart;
    u32 lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    restart = blockDim.x;
    __syncthreads();
    if (threadIdx.x && !lane)
        atomicMin(&restart, threadIdx.x);
    __syncthreads();
    job.records[0].value = restart;
    atomicAdd(&job.records[0].proof, job.seed);
}
