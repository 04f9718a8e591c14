// Each SM has a count of the blocks that are on it just now. The bounds allow 128 registers a thread.
#include "residents.cuh"

extern "C" __global__ void __launch_bounds__(512, 1) reside(SondeJob job, u32 *present, const u32 *zeros, u32 linger_ns) {
    u32 *here = present + sonde_sm() % 1024;
    if (threadIdx.x == 0)
        atomicMax(&job.records[0].value, (atomicAdd(here, 1) + 1) * share_held(job));
    if (threadIdx.x == linger<{{ballast}}>(zeros, linger_ns)) {
        atomicAdd(&job.records[0].proof, job.seed);
        atomicSub(here, 1);
        __threadfence();
    }
}
