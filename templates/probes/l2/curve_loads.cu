// Measures one point of the curve of latency against footprint, as one SM sees it. `warm` loads
// every line of a pseudo-random ring (see ring.cuh), and `chase` then times a pointer chase with
// loads that bypass L1. The cycles are divided by the hops, and the checksum is the position at
// which the chase ends.
//
// Where L2 has two partitions, the curve has two steps. The last step gives L2's size, the first
// gives the number of partitions, and the plateau between them gives the far latency. The
// independent method is curve_atomics.cu for the size, and far_list.cu for the other two.
#include "ring.cuh"

// It takes two laps, because during the first L2 still holds dirty lines that build_ring or another
// process left.
extern "C" __global__ void warm(SondeJob job, Line *ring) {
    lap_with_block<LoadPastL1>(job, ring);
    lap_with_block<LoadPastL1>(job, ring);
}

extern "C" __global__ void chase(SondeJob job, Line *ring) { time_stretch<LoadPastL1>(job, ring); }
