// Measures the latency and the size of L1 with ordinary loads. The block loads every line of a
// pseudo-random ring (see ring.cuh), and one thread then makes a timed pointer chase around it.
// Both happen in one kernel, because L1 does not keep its contents from one launch to the next. The
// cycles are divided by the hops, and the checksum is the position at which the chase ends.
//
// l1_ring uses a ring of a few KiB, and l1_curve_ring grows the ring until the latency steps up.
// The independent method is l1_list.cu, which uses read-only loads at a fixed stride.
#include "ring.cuh"

extern "C" __global__ void chase(SondeJob job, Line *ring) {
    lap_with_block<CachedLoad>(job, ring);
    if (threadIdx.x == 0)
        time_stretch<CachedLoad>(job, ring);
}
