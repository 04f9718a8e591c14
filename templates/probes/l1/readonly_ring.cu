// Measures the latency of a hit on the read-only path, which __ldg and const __restrict__ pointers
// take. The block loads every line of a small pseudo-random ring (see ring.cuh), and one thread
// then makes a timed pointer chase around it. The cycles are divided by the hops, and the checksum
// is the position at which the chase ends.
//
// The independent method is readonly_list.cu, which uses another cache hint, a fixed stride and the slope
// between two lengths.
#include "ring.cuh"

extern "C" __global__ void chase(SondeJob job, Line *ring) {
    lap_with_block<ReadOnlyLoad>(job, ring);
    if (threadIdx.x == 0)
        time_stretch<ReadOnlyLoad>(job, ring);
}
