// Neighbouring lanes swap a count back and forth, so the chain runs through the data.
#include "chain.cuh"

template <int STEPS> struct Swaps {
    u32 legs, one;

    __device__ Swaps(const SondeJob &, u32 unit, u32) : legs(threadIdx.x), one(unit) {}
    __device__ void step(int) { asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(legs) : "r"(one)); }
    __device__ void end_leg() { legs += one; }
    __device__ u32 count(u32) const { return (legs - threadIdx.x) * STEPS; }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warms) { time_chain<Swaps, 256>(job, one, warms); }
