// Measures the latency and the peak rate of a multiply-add in the number type that `type` selects
// (see numbers.cuh). Each step computes x = x * 1 + 1, so it needs the previous result as a factor.
// The final x counts the steps, and is the checksum.
//
// `latency` times one chain with the cycle counter. `peak` runs several chains in each thread on
// every SM, and is timed as a whole launch. The other probe is leapfrog.cu, in which two
// operands change at each step instead of one.
#include "numbers.cuh"

template <int STEPS> using Chain = Counting<Number<{{type}}>, STEPS>;

extern "C" __global__ void peak(SondeJob job, u32 one, u32 steps) {
    fill_pipe<Chain, Number<{{type}}>::IS_NARROW>(job, one, steps);
}

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warm_up) {
    time_chain<Chain, 512>(job, one, warm_up);
}
