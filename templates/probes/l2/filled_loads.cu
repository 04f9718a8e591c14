// Measures the size of L2 with loads, quickly enough to fit into one time slice beside another
// process. All SMs fill L2 with atomics (see l2_fill.cuh), and one thread then chases with loads that
// bypass L1. The fill cannot use loads or stores, which leave a copy of a line in each partition.
//
// The independent methods are curve_atomics.cu and filled_atomics.cu.
#include "l2_fill.cuh"

extern "C" __global__ void chase(SondeJob job, Line *ring) { time_stretch<LoadPastL1>(job, ring); }
