// Measures the most threads that are resident on one SM. Far more blocks are launched than fit.
// Each warp adds its threads to one counter for the whole GPU, waits, and subtracts them. The value
// is the highest count, divided by the measured number of SMs. Nothing is timed, and the checksum
// is the seed once for each block.
//
// The independent method is threads_by_sm.cu, which counts on each SM by its id.
#include "sonde.cuh"

extern "C" __global__ void reside(SondeJob job, u32 *present, u32 linger_ns, u32 sms) {
    // The first lane of each warp counts for the whole warp, and the other lanes count nothing.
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
