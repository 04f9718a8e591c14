// Measures the latency and the peak rate of the special-function unit with base-2 logarithms and
// powers in turn. Each undoes the one before, so the value stays near 1, which the checksum
// confirms after every leg (see sfu.cuh).
//
// `latency` times one chain with the cycle counter, and `peak` runs four in each thread on every
// SM. The independent method is sfu_roots.cu, which uses another instruction.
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

extern "C" __global__ void peak(SondeJob job, u32 one, u32 steps) {
    fill_pipe<Powers>(job, one, steps);
}

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warm_up) {
    time_chain<Powers, 512>(job, one, warm_up);
}
