// Measures the blocks, registers or shared memory that one SM can hold (see residents.cuh). There
// is one counter for the whole GPU. A block adds itself to it, waits, and subtracts itself. The
// value is the highest count, divided by the measured number of SMs, times what a block holds.
// Nothing is timed, and the checksum is the seed once for each block.
//
// The independent method is hold_by_sm.cu, which counts on each SM by its id.
#include "residents.cuh"

// These launch bounds allow each thread 64 registers.
extern "C" __global__ void __launch_bounds__(1024, 1)
    reside(SondeJob job, u32 *present, const u32 *zeros, u32 linger_ns, u32 sms) {
    if (threadIdx.x == 0) {
        u32 blocks = atomicAdd(present, 1) + 1;
        if (blocks % sms == 0)
            atomicMax(&job.records[0].value, blocks / sms * share_held(job));
    }
    // linger() returns zero, so this selects the first thread, and keeps the ballast in use.
    if (threadIdx.x == linger<{{ballast}}>(zeros, linger_ns)) {
        atomicSub(present, 1);
        __threadfence();
        atomicAdd(&job.records[0].proof, job.seed);
    }
}
