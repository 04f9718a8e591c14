// Each SM has a count of the threads that are on it just now.
#include "sonde.cuh"

extern "C" __global__ void reside(SondeJob job, u32 *present, u32 linger_ns) {
    if (threadIdx.x == 0) {
        u32 *here = present + sonde_sm() % 1024;
        atomicMax(&job.records[0].value, (u64)atomicAdd(here, blockDim.x) + blockDim.x);
        for (u64 began = sonde_ns(); sonde_ns() - began < linger_ns;) {
        }
        atomicAdd(&job.records[0].proof, job.seed);
        atomicSub(here, blockDim.x);
        __threadfence();
    }
    __syncthreads();
}
