// Two named barriers in turn, each told how many threads to wait for.
#include "barrier.cuh"

template <int STEPS> struct Barriers : Relay<STEPS> {
    using Relay<STEPS>::Relay;
    __device__ void step(int i) {
        this->pass_on(i);
        if (i % 2)
            asm volatile("bar.sync 1, {{threads}};" ::: "memory");
        else
            asm volatile("bar.sync 2, {{threads}};" ::: "memory");
    }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warms) { time_chain<Barriers, 256>(job, one, warms); }
