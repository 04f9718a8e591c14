// Measures the L2 latency. One thread on every SM makes a pointer chase around a pseudo-random ring
// (see ring.cuh) that fits in L2, with loads that bypass L1. The cycles are divided by the hops,
// and the checksum is the position at which the chase ends.
//
// The independent method is l2_list.cu, which uses no cache hint.
#include "ring.cuh"

// Every SM loads the whole ring first, so that each partition of L2 holds a copy of it.
extern "C" __global__ void warm(SondeJob job, Line *ring) { lap_with_block<LoadPastL1>(job, ring); }

extern "C" __global__ void chase(SondeJob job, Line *ring) { time_stretch<LoadPastL1>(job, ring); }
