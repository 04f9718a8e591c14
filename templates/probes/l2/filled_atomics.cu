// Measures the size of L2 as curve_atomics.cu does, but quickly enough to fit into one time slice
// beside another process, because all SMs fill L2 (see l2_fill.cuh).
//
// The independent methods are curve_loads.cu and filled_loads.cu.
#include "l2_fill.cuh"

extern "C" __global__ void chase(SondeJob job, Line *ring) {
    time_stretch<AtomicAddZero>(job, ring);
}
