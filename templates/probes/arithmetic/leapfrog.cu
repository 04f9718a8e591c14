// Each term is twice the last, less the one before that. So two registers count by leaping over each
// other, and both change all the time.
#include "numbers.cuh"

using N = Number<{{type}}>;

template <int STEPS> struct Leapfrog : Counting<N, STEPS> {
    N::Value ahead, two;

    __device__ Leapfrog(const SondeJob &job, u32 one, u32 id)
        : Counting<N, STEPS>(job, one, id), ahead(N::of(head_start(id) + one)), two(N::constant(2, one)) {}
    __device__ void step(int) {
        N::Value next = N::mad(ahead, two, N::minus(this->x));
        this->x = ahead;
        ahead = next;
    }
    __device__ void end_leg() {
        this->take_back(this->x);
        this->take_back(ahead);
    }
};

extern "C" __global__ void peak(SondeJob job, u32 one, u32 steps) { fill_pipe<Leapfrog>(job, one, steps); }

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warms) { time_chain<Leapfrog, 512>(job, one, warms); }
