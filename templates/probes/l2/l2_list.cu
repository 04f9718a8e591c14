// Measures the L2 latency without a cache hint. `warm` brings a strided list (see list.cuh) into
// L2, and `chase` then times a pointer chase on every SM with ordinary loads. They all miss L1,
// because a launch starts with an empty L1 and no line is visited twice. The latency is the slope
// of cycles against hops, and the checksum is the position at which the chase ends.
//
// The independent method is l2_ring.cu, which relies on the hint that bypasses L1.
#include "list.cuh"

extern "C" __global__ void warm(SondeJob job, Line *list) {
    for (u32 i = threadIdx.x; i < line_count(job); i += blockDim.x)
        touch<CachedLoad>(job, list + i);
}

extern "C" __global__ void chase(SondeJob job, Line *list) { time_list<CachedLoad>(job, list); }
