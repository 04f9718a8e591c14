// The state of a chain of special-function instructions (see chain.cuh), for sfu_roots.cu and
// sfu_powers.cu. These instructions are approximate, so a chain cannot count its steps exactly.
// Instead its value stays near 1, and a leg counts towards the checksum only if it ends near 1.
#pragma once
#include "chain.cuh"

template <int STEPS> struct NearOne {
    float x;
    u32 legs = 0;

    __device__ NearOne(const SondeJob &, u32 one, u32 id)
        : x(one + (threadIdx.x % 32 + id) / 512.0f) {}
    __device__ void end_leg() { legs += fabsf(x - 1) < 0.25f; }
    __device__ u32 count(u32) const { return legs * STEPS; }
};
