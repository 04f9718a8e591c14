// Short-lived blocks, each reading one tile into registers with all its loads in flight at once.
#include "stream.cuh"

constexpr int DEPTH = {{depth}};

extern "C" __global__ void stream(SondeJob job, const uint4 *data) {
    const uint4 *mine = data + first_in_tile(DEPTH);
    uint4 loaded[DEPTH];
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(loaded[i].x), "=r"(loaded[i].y), "=r"(loaded[i].z), "=r"(loaded[i].w)
                     : "l"(mine + i * blockDim.x));
    u32 sum = 0;
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        sum += sum_of(loaded[i]);
    sonde_tally(job, sum);
}
