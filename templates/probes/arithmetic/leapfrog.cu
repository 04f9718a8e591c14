// Measures the latency and the peak rate of a multiply-add with the recurrence x[n + 1] = 2 * x[n]
// - x[n - 1]. Each new term overwrites the older of two registers, so the two leapfrog each other.
// The terms rise by 1 at each step, so the last one counts the steps, and is the checksum.
//
// `latency` times one chain with the cycle counter, and `peak` runs four in each thread on every
// SM. The other probe is count_up.cu, where only one operand changes.
#include "numbers.cuh"

using N = Number<{{type}}>;

template <int STEPS> struct Leapfrog : Counting<N, STEPS> {
    N::Value ahead, two;

    __device__ Leapfrog(const SondeJob &job, u32 one, u32 id)
        : Counting<N, STEPS>(job, one, id), ahead(N::of(head_start(id) + one)),
          two(N::constant(2, one)) {}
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

extern "C" __global__ void peak(SondeJob job, u32 one, u32 steps) {
    fill_pipe<Leapfrog>(job, one, steps);
}

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warm_up) {
    time_chain<Leapfrog, 512>(job, one, warm_up);
}
