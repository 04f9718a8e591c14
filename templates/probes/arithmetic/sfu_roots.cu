// Reciprocal square roots of each other.
#include "sfu.cuh"

template <int STEPS> struct Roots : NearOne<STEPS> {
    using NearOne<STEPS>::NearOne;
    __device__ void step(int) { asm volatile("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(this->x)); }
};

extern "C" __global__ void peak(SondeJob job, u32 one, u32 steps) { fill_pipe<Roots>(job, one, steps); }

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warms) { time_chain<Roots, 512>(job, one, warms); }
