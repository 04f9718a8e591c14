// Measures the peak FP32 rate as a matrix product would reach it. Each thread adds products of
// other registers to a tile of sixteen accumulators, and the whole launch is timed. Every product
// is 1, so the checksum is the number of multiply-adds.
//
// The other probe is fma_chains.cu, where results feed a factor instead of the addend.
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
        // Each factor is used for a long run of instructions, so it stays in the operand reuse
        // cache. Read anew each time, it would conflict with the accumulator in the register banks,
        // which costs a fifth of the rate.
#pragma unroll
        for (int i = 0; i < BURST; i++)
            tile.chain[i % 16] = fmaf(column[i / (BURST / 4)], one, tile.chain[i % 16]);
    }
    timer.stop();
    if (threadIdx.x == 0)
        timer.report(job, blockIdx.x);
    sonde_tally(job, tile.total());
}
