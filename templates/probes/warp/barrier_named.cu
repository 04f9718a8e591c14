// Measures the latency of a barrier. A block of 256 threads passes two named barriers in turn, each
// of which is told how many threads to wait for. The latency is the slope of cycles against
// barriers. The checksum is a count that the warps pass to each other between barriers (see
// barrier.cuh).
//
// The other probe is barrier_block.cu, which uses __syncthreads.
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

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warm_up) {
    time_chain<Barriers, 256>(job, one, warm_up);
}
