// A chase in which each hop is an atomic, adding zero.
#include "column.cuh"

template <int STEPS> struct Hops : Column {
    using Column::Column;
    __device__ void step(int) { asm volatile("atom.shared.add.u32 %0, [%0], %1;" : "+r"(at) : "r"(zero) : "memory"); }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warms) { time_chain<Hops, 128>(job, one, warms); }
