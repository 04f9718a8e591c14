// Measures the latency of a shared-memory atomic. One warp makes a pointer chase (see column.cuh)
// in which each hop is an atomic add of zero, whose result is the next address. The cycles are
// divided by the hops, and the checksum is the row on which the chase ends.
//
// The independent method is shared_or_ring.cu, which times another atomic.
#include "column.cuh"

template <int STEPS> struct Hops : Column {
    using Column::Column;
    __device__ void step(int) {
        asm volatile("atom.shared.add.u32 %0, [%0], %1;" : "+r"(at) : "r"(zero) : "memory");
    }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warm_up) {
    time_chain<Hops, 128>(job, one, warm_up);
}
