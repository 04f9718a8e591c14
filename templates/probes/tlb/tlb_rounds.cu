// A fixed number of lines. Each round through the buffer halves the gaps that the last left, so a hop
// never stays near the one before, however much a TLB entry covers.
#include "trail.cuh"

struct Layout {
    static constexpr u32 BITS = 12, LINES = 1 << BITS;

    static __device__ u32 count(const SondeJob &) { return LINES; }
    static __device__ u64 offset(const SondeJob &job, u32 position) {
        u64 room = job.footprint / sizeof(Line) / LINES;
        return ((__brev(position) >> (32 - BITS)) * room + scramble(~position) % room) * sizeof(Line);
    }
};

extern "C" __global__ void build(SondeJob job, char *ground) { lay_trail<Layout>(job, ground); }

// The loads rely on no hint: a launch starts with an empty L1, and visits no line twice. An atomic's
// latency depends more on the line, which blurs a small step.
extern "C" __global__ void chase(SondeJob job, char *ground) {
    warm_trail<Layout, LoadPastL1>(job, ground);
    if ({{atomic}})
        time_trail<Layout, AtomicAddZero>(job, ground);
    else
        time_trail<Layout, CachedLoad>(job, ground);
}
