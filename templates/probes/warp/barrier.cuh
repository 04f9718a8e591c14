// After each leg of barriers, every warp takes the next warp's count and adds to it.
#pragma once
#include "chain.cuh"

__shared__ volatile u32 posted[32];

template <int STEPS> struct Relay {
    u32 legs = 0, one;

    __device__ Relay(const SondeJob &, u32 unit, u32) : one(unit) {}
    __device__ void pass_on(int i) {
        u32 warp = threadIdx.x / 32;
        if (i == 0)
            posted[warp] = legs;
        if (i == STEPS / 2)
            legs = posted[warp + 1 == blockDim.x / 32 ? 0 : warp + 1];
    }
    __device__ void end_leg() { legs += one; }
    __device__ u32 count(u32) const { return legs * STEPS; }
};
