// Measures the warp size from lane ids. Apart from thread 0, the lowest thread whose lane id is 0
// begins the second warp, so its index is the warp size. Nothing is timed, and the checksum is the
// seed once for each thread.
//
// The independent method is warp_vote.cu, which counts the threads that take part in a vote.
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
