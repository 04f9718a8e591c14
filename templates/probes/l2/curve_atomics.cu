// Measures the size of L2, and the latency of a global atomic. `warm` touches every line of a
// pseudo-random ring (see ring.cuh), and `chase` then times a pointer chase in which each hop is an
// atomic add of zero. The cycles are divided by the hops, and the checksum is the position at which
// the chase ends.
//
// An atomic runs in the one slice of L2 that owns its line, and leaves no copy in another
// partition. So as the ring grows, the latency steps up only once, at the size of the whole cache.
// The independent method for the size is curve_loads.cu, whose curve can have two steps.
#include "ring.cuh"

extern "C" __global__ void warm(SondeJob job, Line *ring) {
    lap_with_block<AtomicAddZero>(job, ring);
}

extern "C" __global__ void chase(SondeJob job, Line *ring) {
    time_stretch<AtomicAddZero>(job, ring);
}
