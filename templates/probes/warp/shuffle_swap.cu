// Measures the latency of a warp shuffle. Pairs of adjacent lanes swap a counter back and forth, so
// each shuffle sends what the one before received. The latency is the slope of cycles against
// shuffles. The counter gains 1 after each unrolled run of shuffles, and is the checksum.
//
// The independent method is shuffle_ring.cu, where each shuffle waits for its source lane instead
// of its data.
#include "chain.cuh"

template <int STEPS> struct Swaps {
    u32 legs, one;

    __device__ Swaps(const SondeJob &, u32 unit, u32) : legs(threadIdx.x), one(unit) {}
    __device__ void step(int) {
        asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(legs) : "r"(one));
    }
    __device__ void end_leg() { legs += one; }
    __device__ u32 count(u32) const { return (legs - threadIdx.x) * STEPS; }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warm_up) {
    time_chain<Swaps, 256>(job, one, warm_up);
}
