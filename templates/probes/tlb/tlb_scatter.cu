// A fixed number of lines, all in L2, spread ever wider. Only the pages that they lie on grow in number.
#include "trail.cuh"

struct Layout {
    static constexpr u32 LINES = 4096, GOLDEN_STRIDE = 2531;

    static __device__ u32 count(const SondeJob &) { return LINES; }
    static __device__ u64 offset(const SondeJob &job, u32 position) {
        u64 room = job.footprint / sizeof(Line) / LINES;
        return (position * GOLDEN_STRIDE % LINES * room + scramble(position) % room) * sizeof(Line);
    }
};

extern "C" __global__ void build(SondeJob job, char *ground) { lay_trail<Layout>(job, ground); }

extern "C" __global__ void chase(SondeJob job, char *ground) {
    warm_trail<Layout, LoadPastL1>(job, ground);
    time_trail<Layout, LoadPastL1>(job, ground);
}
