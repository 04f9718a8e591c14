// The state of a chain of barriers (see chain.cuh), for barrier_block.cu and barrier_named.cu. A
// barrier has no result, so the checksum comes from a relay. At the start of each leg, every warp
// posts its count of legs in shared memory. Halfway through the leg it takes the next warp's count,
// and at the end it adds 1. The count is sure to come out right only if the barriers keep the warps
// in step.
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
