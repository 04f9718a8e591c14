// Measures the latency of a barrier. A block of 256 threads calls __syncthreads over and over, and
// the cycles are divided by the number of calls. The checksum is a count that the warps pass to
// each other between barriers (see barrier.cuh).
//
// The other probe is barrier_named.cu, which uses named barriers.
#include "barrier.cuh"

template <int STEPS> struct Barriers : Relay<STEPS> {
    using Relay<STEPS>::Relay;
    __device__ void step(int i) {
        this->pass_on(i);
        __syncthreads();
    }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warm_up) {
    time_chain<Barriers, 256>(job, one, warm_up);
}
