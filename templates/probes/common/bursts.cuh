// Times a step that comes in bursts, with other work between one burst and the next. A probe runs
// the same number of short and of long bursts, and takes the slope. The other work and the loop's
// own instructions are the same in both, so they cancel, and the step's latency is left.
#pragma once
#include "steps.cuh"

constexpr u32 SHORT_BURST = 2, LONG_BURST = 10;
// One pass of the loop has this many bursts. The first pass is not timed.
constexpr u32 BURSTS_A_PASS = 4;

template <u32 LENGTH, class Step, class Between>
__device__ inline SondeTimer time_bursts_of(SondeJob job, u32 bursts, Step step, Between between) {
    job.operations = bursts;
    return time_steps<BURSTS_A_PASS>(job, [&](u32 burst) {
        between(burst);
#pragma unroll
        for (u32 i = 0; i < LENGTH; i++)
            step();
    });
}

// For each burst, calls between(burst), and then step() `length` times. `length` is SHORT_BURST or
// LONG_BURST, and `burst` counts from 0, the untimed bursts included.
template <class Step, class Between>
__device__ inline SondeTimer time_bursts(const SondeJob &job, u32 bursts, u32 length, Step step,
                                         Between between) {
    if (length == SHORT_BURST)
        return time_bursts_of<SHORT_BURST>(job, bursts, step, between);
    return time_bursts_of<LONG_BURST>(job, bursts, step, between);
}
