// Measures the peak FP16 rate without tensor cores. Each thread adds products of two other
// registers to eight accumulators, as a dot product would, and the whole launch is timed. Every
// product is 1, so the accumulators count the steps, and are the checksum.
//
// In the other methods, count_up.cu and leapfrog.cu, each result is a factor of the next step. Here
// it is the addend.
#include "numbers.cuh"

using N = Number<{{type}}>;

template <int STEPS> struct Sum : Counting<N, STEPS> {
    N::Value factor;

    // The factor is 1, but the compiler cannot know that, nor that it is the same in all lanes.
    __device__ Sum(const SondeJob &job, u32 one, u32 id)
        : Counting<N, STEPS>(job, one, id), factor(N::of(1 + (one - 1) * threadIdx.x)) {}
    __device__ void step(int) { this->x = N::mad(factor, this->one, this->x); }
};

extern "C" __global__ void peak(SondeJob job, u32 one, u32 steps) {
    fill_pipe<Sum, true>(job, one, steps);
}
