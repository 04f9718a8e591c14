// Each multiply-add takes the last one's result as a factor, and adds 1.
#include "numbers.cuh"

template <int STEPS> using Chain = Counting<Number<{{type}}>, STEPS>;

extern "C" __global__ void peak(SondeJob job, u32 one, u32 steps) {
    fill_pipe<Chain, Number<{{type}}>::IS_NARROW>(job, one, steps);
}

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warms) { time_chain<Chain, 512>(job, one, warms); }
