// An atomic runs at its line's home slice and leaves no second copy, so this curve has one step.
#include "ring.cuh"

extern "C" __global__ void warm(SondeJob job, Line *ring) {
    lap_with_block<AtomicAddZero>(job, ring);
}

extern "C" __global__ void chase(SondeJob job, Line *ring) {
    time_stretch<AtomicAddZero>(job, ring);
}
