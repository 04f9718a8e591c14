// Measures the L1 bandwidth with ordinary loads of 16 bytes a lane. Every warp on every SM reads
// the same 8 KiB over and over. The whole launch is timed, and the checksum counts the bytes that
// were loaded (see cached.cuh).
//
// The independent method is l1_pairs.cu, which uses narrower loads on the read-only path.
#include "cached.cuh"

extern "C" __global__ void read(SondeJob job, const uint4 *data, u32 laps, u32 zero) {
    const uint4 *mine = data + threadIdx.x % 32;
    u32 sum = 0;
    SondeTimer timer;
    timer.start();
#pragma unroll 1
    for (; laps; laps--) {
#pragma unroll
        for (int row = 0; row < 16; row++)
            sum += sum_of(__ldca(mine + 32 * row));
        // `zero` is a kernel argument, so the compiler cannot reuse the loads of an earlier lap.
        mine += zero;
    }
    timer.stop();
    // This gives the clock under this load, by which the rate is checked.
    if (threadIdx.x == 0)
        timer.report(job, blockIdx.x);
    tally_with_seed(job, sum);
}
