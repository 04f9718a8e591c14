// Measures the most threads that are resident on one SM. Far more blocks are launched than fit.
// Each adds its threads to its SM's counter, waits, and subtracts them. The value is the highest
// count on any SM. Nothing is timed, and the checksum is the seed once for each block.
//
// The independent method is threads_on_chip.cu, which reads no SM id.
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
