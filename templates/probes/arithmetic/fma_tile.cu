// A tile of sixteen accumulators gathers products of other registers, as in a matrix product.
#include "fma.cuh"

extern "C" __global__ void compute(SondeJob job, float one, float zero) {
    Counters<16> tile(seed_for_first_thread(job));
    float column[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        column[i] = one + zero * (threadIdx.x + i);
    SondeTimer timer;
    timer.start();
#pragma unroll 1
    for (u32 left = bursts_per_thread(job); left; left--) {
        // A factor is kept for a long stretch, so it comes from the operand cache. Fetched anew each
        // time, it would collide with the accumulator in the register banks and cost a fifth.
#pragma unroll
        for (int i = 0; i < BURST; i++)
            tile.chain[i % 16] = fmaf(column[i / (BURST / 4)], one, tile.chain[i % 16]);
    }
    timer.stop();
    if (threadIdx.x == 0)
        timer.report(job, blockIdx.x);
    sonde_tally(job, tile.total());
}
