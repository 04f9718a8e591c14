// Short-lived blocks, each moving one tile through registers.
#include "stream.cuh"

constexpr int DEPTH = {{depth}};

extern "C" __global__ void stream(SondeJob job, const uint4 *from, uint4 *to) {
    u64 first = first_in_tile(DEPTH);
    uint4 loaded[DEPTH];
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        loaded[i] = from[first + i * blockDim.x];
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        to[first + i * blockDim.x] = loaded[i];
}
