// Four dependent chains a thread, each result the factor of the next multiply-add.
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
