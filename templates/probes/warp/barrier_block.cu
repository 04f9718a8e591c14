// The barrier of __syncthreads, over and over.
#include "barrier.cuh"

template <int STEPS> struct Barriers : Relay<STEPS> {
    using Relay<STEPS>::Relay;
    __device__ void step(int i) {
        this->pass_on(i);
        __syncthreads();
    }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warms) { time_chain<Barriers, 256>(job, one, warms); }
