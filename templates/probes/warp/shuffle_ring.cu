// Measures the latency of a warp shuffle with a pointer chase around a ring of lanes. Each lane
// holds the number of the next, and each shuffle's result is the lane that the following shuffle
// reads. The cycles are divided by the shuffles, and the checksum is the lane on which the chase
// ends.
//
// The independent method is shuffle_swap.cu, where each shuffle waits for its data instead of its
// source lane.
#include "chain.cuh"

template <int STEPS> struct LaneRing {
    // The ring's length is prime, so that a chase which skips whole legs ends on a different lane.
    static constexpr u32 LANES = 31;
    u32 at, next;

    __device__ LaneRing(const SondeJob &, u32 one, u32)
        : at(threadIdx.x % LANES), next((at + one) % LANES) {}
    __device__ void step(int) {
        asm volatile("shfl.sync.idx.b32 %0, %1, %0, 31, -1;" : "+r"(at) : "r"(next));
    }
    __device__ void end_leg() {}
    __device__ u32 count(u32 asked) const { return asked - asked % LANES + at; }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warm_up) {
    time_chain<LaneRing, 128>(job, one, warm_up);
}
