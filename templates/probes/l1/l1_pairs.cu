// Warps take turns on the two halves of the buffer, 8 bytes a lane, on the read-only path.
#include "cached.cuh"

extern "C" __global__ void read(SondeJob job, const uint2 *data, u32 laps, u32 zero) {
    u32 first = threadIdx.x % 32 + threadIdx.x / 32 % 2 * 1024, sum = 0;
#pragma unroll 1
    for (; laps; laps--) {
#pragma unroll
        for (int row = 0; row < 32; row++) {
            uint2 pair = __ldg(data + first + 32 * row);
            sum += pair.x + pair.y;
        }
        first = (first ^ 1024) + zero;
    }
    tally_with_seed(job, sum);
}
