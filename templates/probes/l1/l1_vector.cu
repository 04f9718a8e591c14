// Every warp reads the same 8 KiB over and over, 16 bytes a lane.
#include "cached.cuh"

extern "C" __global__ void read(SondeJob job, const uint4 *data, u32 laps, u32 zero) {
    const uint4 *mine = data + threadIdx.x % 32;
    u32 sum = 0;
#pragma unroll 1
    for (; laps; laps--) {
#pragma unroll
        for (int row = 0; row < 16; row++)
            sum += sum_of(__ldca(mine + 32 * row));
        mine += zero; // the compiler cannot know that laps are alike
    }
    tally_with_seed(job, sum);
}
