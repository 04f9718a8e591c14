// Measures the latency of a global atomic that hits L2. One thread of each block makes a pointer
// chase along a strided list (see list.cuh), in which each hop is an atomic OR with zero. The
// latency is the slope of cycles against hops, and the checksum is the position at which the chase
// ends.
//
// The independent method is atomic_ring, which runs curve_atomics.cu: atomic adds, in pseudo-random
// order.
#include "list.cuh"

HOP(AtomicOrZero, "atom.global.or.b64 %0, [%0], 0;");

// Touches every line with an atomic, so that all are in L2 when the chase starts.
extern "C" __global__ void warm(SondeJob job, Line *list) {
    for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < line_count(job);
         i += gridDim.x * blockDim.x)
        touch<AtomicOrZero>(job, list + i);
}

extern "C" __global__ void chase(SondeJob job, Line *list) { time_list<AtomicOrZero>(job, list); }
