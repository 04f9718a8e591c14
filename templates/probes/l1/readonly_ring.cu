// A warmed ring, on the path that __ldg and const __restrict__ pointers take.
#include "ring.cuh"

extern "C" __global__ void chase(SondeJob job, Line *ring) {
    lap_with_block<ReadOnlyLoad>(job, ring);
    if (threadIdx.x == 0)
        time_stretch<ReadOnlyLoad>(job, ring);
}
