// Reads no SM id: every warp counts itself in and out, on one count for the whole chip.
#include "sonde.cuh"

extern "C" __global__ void reside(SondeJob job, u32 *present, u32 linger_ns, u32 sms) {
    u32 threads = __popc(__activemask());
    if (threadIdx.x % threads)
        threads = 0;
    u32 before = threads ? atomicAdd(present, threads) : 0;
    for (u64 began = sonde_ns(); sonde_ns() - began < linger_ns;)
        __nanosleep(1000);
    if (threads) {
        atomicMax(&job.records[0].value, (u64)(before + threads) / sms);
        atomicSub(present, threads);
        __threadfence();
    }
    __syncthreads();
    if (threadIdx.x == 0)
        atomicAdd(&job.records[0].proof, job.seed);
}
