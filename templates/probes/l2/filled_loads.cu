// Measures the size of L2 with loads, quickly enough to fit into one time slice beside another
// process. `fill` writes the ring again, and is launched twice: first for the lines that will be
// chased, and then on all SMs for the rest. It stores because loads from all SMs would leave a copy
// of a line in each partition of L2.
//
// The independent method is filled_atomics.cu.
#include "ring.cuh"

extern "C" __global__ void fill(SondeJob job, Line *ring, u32 from, u32 to) {
    u32 lines = line_count(job), step = from + blockIdx.x * blockDim.x + threadIdx.x;
    u32 position = (stretch_start(job, 0) + step) % lines;
    if (step < to)
        link(ring_line(ring, position, lines), ring_line(ring, position + 1, lines), position);
}

extern "C" __global__ void chase(SondeJob job, Line *ring) { time_stretch<LoadPastL1>(job, ring); }
