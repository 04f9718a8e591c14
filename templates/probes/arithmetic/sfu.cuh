// A chain of special functions that keeps coming back to 1. They are not exact, so near will do.
#pragma once
#include "chain.cuh"

template <int STEPS> struct NearOne {
    float x;
    u32 legs = 0;

    __device__ NearOne(const SondeJob &, u32 one, u32 id) : x(one + (threadIdx.x % 32 + id) / 512.0f) {}
    __device__ void end_leg() { legs += fabsf(x - 1) < 0.25f; }
    __device__ u32 count(u32) const { return legs * STEPS; }
};
