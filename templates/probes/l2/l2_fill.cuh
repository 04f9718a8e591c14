// Fills L2 with a ring from all SMs at once. The kernel is launched twice: first for the lines that
// will be chased, and then for the rest of the ring, which pushes those lines out if it does not fit.
#pragma once
#include "ring.cuh"

extern "C" __global__ void fill(SondeJob job, Line *ring, u32 from, u32 to) {
    u32 step = from + blockIdx.x * blockDim.x + threadIdx.x;
    if (step < to)
        touch<AtomicAddZero>(job, ring_line(ring, stretch_start(job, 0) + step, line_count(job)));
}
