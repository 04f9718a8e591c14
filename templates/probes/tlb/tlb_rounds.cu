// Measures the reach of a TLB and the cost of missing it. As in tlb_scatter.cu, one thread makes a
// pointer chase through 4096 lines that are all in L2, spread over job.footprint bytes. The cycles
// are divided by the hops, and the checksum is the link on which the chase ends.
//
// This method differs in its order and its loads. It visits the lines in bit-reversed order: each
// round through the buffer lands midway between the lines of the earlier rounds. So a hop never
// stays near the one before it, however much memory one TLB entry covers.
#include "trail.cuh"

struct Layout {
    static constexpr u32 BITS = 12, LINES = 1 << BITS;

    static __device__ u32 count(const SondeJob &) { return LINES; }
    static __device__ u64 offset(const SondeJob &job, u32 position) {
        // The buffer is divided into LINES equal slots, and one line is picked at random from each.
        u64 slot_lines = job.footprint / sizeof(Line) / LINES;
        return ((__brev(position) >> (32 - BITS)) * slot_lines + scramble(~position) % slot_lines) *
               sizeof(Line);
    }
};

extern "C" __global__ void build(SondeJob job, char *buffer) { lay_trail<Layout>(job, buffer); }

// The timed loads are ordinary ones, which need no cache hint to miss L1: a launch starts with an
// empty L1, and no line is visited twice. With the parameter `atomic`, atomics are timed instead.
// Their latency varies more from line to line, which blurs a small step, so they serve only as a
// third method for the cost of a miss.
extern "C" __global__ void chase(SondeJob job, char *buffer) {
    warm_trail<Layout, LoadPastL1>(job, buffer);
    if ({{atomic}})
        time_trail<Layout, AtomicAddZero>(job, buffer);
    else
        time_trail<Layout, CachedLoad>(job, buffer);
}
