// Reads no SM id: one count for the whole chip. The bounds allow 64 registers a thread.
#include "residents.cuh"

extern "C" __global__ void __launch_bounds__(1024, 1)
    reside(SondeJob job, u32 *present, const u32 *zeros, u32 linger_ns, u32 sms) {
    if (threadIdx.x == 0) {
        u32 blocks = atomicAdd(present, 1) + 1;
        if (blocks % sms == 0)
            atomicMax(&job.records[0].value, blocks / sms * share_held(job));
    }
    if (threadIdx.x == linger<{{ballast}}>(zeros, linger_ns)) {
        atomicSub(present, 1);
        __threadfence();
        atomicAdd(&job.records[0].proof, job.seed);
    }
}
