// A chase round a ring of lanes: each shuffle's result is the lane that the next one reads.
#include "chain.cuh"

template <int STEPS> struct LaneRing {
    static constexpr u32 LANES = 31;
    u32 at, next;

    __device__ LaneRing(const SondeJob &, u32 one, u32) : at(threadIdx.x % LANES), next((at + one) % LANES) {}
    __device__ void step(int) { asm volatile("shfl.sync.idx.b32 %0, %1, %0, 31, -1;" : "+r"(at) : "r"(next)); }
    __device__ void end_leg() {}
    __device__ u32 count(u32 asked) const { return asked - asked % LANES + at; }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warms) { time_chain<LaneRing, 128>(job, one, warms); }
