// Measures the size of L2 as curve_atomics.cu does, but quickly enough to fit into one time slice
// beside another process. `fill` is launched twice: first for the lines that will be chased, and
// then on all SMs for the rest of the ring, which pushes those lines out if it does not fit.
//
// The independent method is filled_loads.cu.
#include "ring.cuh"

extern "C" __global__ void fill(SondeJob job, Line *ring, u32 from, u32 to) {
    u32 step = from + blockIdx.x * blockDim.x + threadIdx.x;
    if (step < to)
        touch<AtomicAddZero>(job, ring_line(ring, stretch_start(job, 0) + step, line_count(job)));
}

extern "C" __global__ void chase(SondeJob job, Line *ring) {
    time_stretch<AtomicAddZero>(job, ring);
}
