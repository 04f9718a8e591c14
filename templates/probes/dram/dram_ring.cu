// Measures the DRAM latency. One thread of each block makes a pointer chase around a pseudo-random
// ring (see ring.cuh), with loads that bypass L1. The ring is several times as large as L2, so
// building it has already evicted the lines that are chased first. The cycles are divided by the
// hops, and the checksum is the position at which the chase ends.
//
// A quarter of the SMs chase, from 8 to 32, so that a small chip's narrow bus is as lightly loaded as
// a large one's. If all did, their loads would queue behind each other and add over 1%. The
// independent method is dram_list.cu, which empties L2 explicitly.
#include "ring.cuh"

// Reads the ring in the order in which it was built. L2 then holds no dirty lines, whose write-back
// would delay the chase.
extern "C" __global__ void read_ring(SondeJob job, Line *ring) {
    u32 lines = line_count(job), step = blockIdx.x * blockDim.x + threadIdx.x;
    if (step < lines)
        touch<LoadPastL1>(job, ring_line(ring, stretch_start(job, 0) + step, lines));
}

extern "C" __global__ void chase(SondeJob job, Line *ring) { time_stretch<LoadPastL1>(job, ring); }
