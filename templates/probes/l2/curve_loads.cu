// One point of the latency curve as one SM sees it. Where L2 has two halves the curve has two
// steps, and only the last is the whole cache.
#include "ring.cuh"

// The first lap still meets the dirty lines that the build, or another process, left.
extern "C" __global__ void warm(SondeJob job, Line *ring) {
    lap_with_block<LoadPastL1>(job, ring);
    lap_with_block<LoadPastL1>(job, ring);
}

extern "C" __global__ void chase(SondeJob job, Line *ring) { time_stretch<LoadPastL1>(job, ring); }
