// Measures the peak FP32 rate. Each thread runs four independent chains of fused multiply-adds, in
// which each result is a factor of the next. There are 1024 threads for each SM, and the whole
// launch is timed. Every multiply-add adds 1, so the checksum is their number.
//
// The other probe is fma_tile.cu, where results feed the addend instead of a factor.
#include "fma.cuh"

extern "C" __global__ void compute(SondeJob job, float one) {
    Counters<4> counters(seed_for_first_thread(job));
    SondeTimer timer;
    timer.start();
#pragma unroll 1
    for (u32 left = bursts_per_thread(job); left; left--)
        counters.burst(one);
    timer.stop();
    if (threadIdx.x == 0)
        timer.report(job, blockIdx.x);
    sonde_tally(job, counters.total());
}
