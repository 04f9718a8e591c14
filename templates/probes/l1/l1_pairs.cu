// Measures the L1 bandwidth with read-only loads (__ldg) of 8 bytes a lane. Each warp alternates
// between the two halves of a 16 KiB buffer, and adjacent warps start on different halves. The
// whole launch is timed, and the checksum counts the bytes that were loaded (see cached.cuh).
//
// The independent method is l1_vector.cu, which uses ordinary 16-byte loads.
#include "cached.cuh"

extern "C" __global__ void read(SondeJob job, const uint2 *data, u32 laps, u32 zero) {
    u32 first = threadIdx.x % 32 + threadIdx.x / 32 % 2 * 1024, sum = 0;
    SondeTimer timer;
    timer.start();
#pragma unroll 1
    for (; laps; laps--) {
#pragma unroll
        for (int row = 0; row < 32; row++) {
            uint2 pair = __ldg(data + first + 32 * row);
            sum += pair.x + pair.y;
        }
        // `zero` is a kernel argument, so the compiler cannot reuse the loads of an earlier lap.
        first = (first ^ 1024) + zero;
    }
    timer.stop();
    // This gives the clock under this load, by which the rate is checked.
    if (threadIdx.x == 0)
        timer.report(job, blockIdx.x);
    tally_with_seed(job, sum);
}
