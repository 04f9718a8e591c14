// Accumulators gather products of other registers, as in a dot product.
#include "numbers.cuh"

using N = Number<{{type}}>;

template <int STEPS> struct Sum : Counting<N, STEPS> {
    N::Value factor;

    __device__ Sum(const SondeJob &job, u32 one, u32 id)
        : Counting<N, STEPS>(job, one, id), factor(N::of(1 + (one - 1) * threadIdx.x)) {}
    __device__ void step(int) { this->x = N::mad(factor, this->one, this->x); }
};

extern "C" __global__ void peak(SondeJob job, u32 one, u32 steps) { fill_pipe<Sum, true>(job, one, steps); }
