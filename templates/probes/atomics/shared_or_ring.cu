// Measures the latency of a shared-memory atomic. One warp makes a pointer chase (see column.cuh)
// in which each hop is an atomic OR with zero. The latency is the slope of cycles against hops, and
// the checksum is the row on which the chase ends.
//
// It is the independent method for shared_add_ring.cu and shared_fibonacci.cu, which both time
// atomic adds.
#include "column.cuh"

template <int STEPS> struct Hops : Column {
    using Column::Column;
    __device__ void step(int) {
        asm volatile("atom.shared.or.b32 %0, [%0], %1;" : "+r"(at) : "r"(zero) : "memory");
    }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warm_up) {
    time_chain<Hops, 128>(job, one, warm_up);
}
