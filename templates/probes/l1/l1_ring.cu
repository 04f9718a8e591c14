// L1 does not outlast a launch, so the lap that warms it is part of the timed kernel.
#include "ring.cuh"

extern "C" __global__ void chase(SondeJob job, Line *ring) {
    lap_with_block<CachedLoad>(job, ring);
    if (threadIdx.x == 0)
        time_stretch<CachedLoad>(job, ring);
}
