// Measures the reach of a TLB and the cost of missing it. One thread makes a pointer chase through
// 4096 lines, with loads that bypass L1. The lines always fit in L2, but sonde spreads them over a
// larger and larger job.footprint. Only the number of pages grows, so a step in the cycles for each
// hop is due to address translation. The checksum is the link on which the chase ends.
//
// The lines are visited at a fixed stride. The independent method is tlb_rounds.cu, which uses
// another order and ordinary loads.
#include "trail.cuh"

struct Layout {
    // The stride is 0.618 of LINES, and odd, so it reaches every line.
    static constexpr u32 LINES = 4096, GOLDEN_STRIDE = 2531;

    static __device__ u32 count(const SondeJob &) { return LINES; }
    static __device__ u64 offset(const SondeJob &job, u32 position) {
        // The buffer is divided into LINES equal slots, and one line is picked at random from each.
        u64 slot_lines = job.footprint / sizeof(Line) / LINES;
        return (position * GOLDEN_STRIDE % LINES * slot_lines + scramble(position) % slot_lines) *
               sizeof(Line);
    }
};

extern "C" __global__ void build(SondeJob job, char *buffer) { lay_trail<Layout>(job, buffer); }

extern "C" __global__ void chase(SondeJob job, char *buffer) {
    warm_trail<Layout, LoadPastL1>(job, buffer);
    time_trail<Layout, LoadPastL1>(job, buffer);
}
