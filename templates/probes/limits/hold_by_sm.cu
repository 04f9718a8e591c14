// Measures the blocks, registers or shared memory that one SM can hold (see residents.cuh). Each SM
// has a counter, found by its id. A block adds itself to that counter, waits, and subtracts itself.
// The value is the highest count on any SM, times what a block holds. Nothing is timed, and the
// checksum is the seed once for each block.
//
// The independent method is hold_on_chip.cu, which reads no SM id.
#include "residents.cuh"

// These launch bounds allow each thread 128 registers.
extern "C" __global__ void __launch_bounds__(512, 1)
    reside(SondeJob job, u32 *present, const u32 *zeros, u32 linger_ns) {
    u32 *here = present + sonde_sm() % 1024;
    if (threadIdx.x == 0)
        atomicMax(&job.records[0].value, (atomicAdd(here, 1) + 1) * share_held(job));
    // linger() returns zero, so this selects the first thread, and keeps the ballast in use.
    if (threadIdx.x == linger<{{ballast}}>(zeros, linger_ns)) {
        atomicAdd(&job.records[0].proof, job.seed);
        atomicSub(here, 1);
        __threadfence();
    }
}
