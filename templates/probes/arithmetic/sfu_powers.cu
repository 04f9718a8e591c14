// Logarithms and powers, each undoing the other.
#include "sfu.cuh"

template <int STEPS> struct Powers : NearOne<STEPS> {
    using NearOne<STEPS>::NearOne;
    __device__ void step(int i) {
        if (i % 2)
            asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(this->x));
        else
            asm volatile("lg2.approx.ftz.f32 %0, %0;" : "+f"(this->x));
    }
};

extern "C" __global__ void peak(SondeJob job, u32 one, u32 steps) { fill_pipe<Powers>(job, one, steps); }

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warms) { time_chain<Powers, 512>(job, one, warms); }
