// Measures the latency and the peak rate of the special-function unit with reciprocal square roots,
// each of the previous result. The value converges on 1, which the checksum confirms after every
// leg (see sfu.cuh).
//
// `latency` times one chain with the cycle counter, and `peak` runs four in each thread on every
// SM. The independent method is sfu_powers.cu, which uses other instructions.
#include "sfu.cuh"

template <int STEPS> struct Roots : NearOne<STEPS> {
    using NearOne<STEPS>::NearOne;
    __device__ void step(int) { asm volatile("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(this->x)); }
};

extern "C" __global__ void peak(SondeJob job, u32 one, u32 steps) {
    fill_pipe<Roots>(job, one, steps);
}

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warm_up) {
    time_chain<Roots, 512>(job, one, warm_up);
}
