// Every SM laps the ring first, so that each half of a split L2 holds a copy.
#include "ring.cuh"

extern "C" __global__ void warm(SondeJob job, Line *ring) { lap_with_block<LoadPastL1>(job, ring); }

extern "C" __global__ void chase(SondeJob job, Line *ring) { time_stretch<LoadPastL1>(job, ring); }
