// A pointer chase around a ring that passes through all lines of a buffer in pseudo-random order,
// so that neither a prefetcher nor a fetch of adjacent lines helps it. The global-memory probes
// named *_ring use it, and divide the cycles of one long chase by its hops. list.cuh is its
// independent counterpart.
//
// The buffer must hold one line more than the ring. That spare line points at itself, and is used
// to warm the instruction cache.
#pragma once
#include "line.cuh"

// Returns the line at a position of the ring. The hash permutes the numbers below the next power of
// two, and is applied again until its result is less than `lines`. That gives a permutation of the
// lines, which every thread can compute without a table.
__device__ inline Line *ring_line(Line *ring, u32 position, u32 lines) {
    u32 bits = 32 - __clz((lines - 1) | 3), mask = (1u << bits) - 1, shift = (bits + 1) / 2;
    u32 at = position % lines;
    do {
        at = (at * 0x9E3779B1u + 12345) & mask;
        at = ((at ^ at >> shift) * 0x85EBCA6Bu) & mask;
        at = ((at ^ at >> shift) * 0xC2B2AE35u) & mask;
        at ^= at >> shift;
    } while (at >= lines);
    return ring + at;
}

// Links the ring, with one thread for each line. The lines are written in the order of the chase,
// from where it will start. So in a ring that overflows L2, the chase begins with the lines that
// were written longest ago and have been evicted.
extern "C" __global__ void build_ring(SondeJob job, Line *ring) {
    u32 lines = line_count(job), step = blockIdx.x * blockDim.x + threadIdx.x;
    if (step == 0)
        link(ring + lines, ring + lines, 0);
    if (step >= lines)
        return;
    u32 position = (stretch_start(job, 0) + step) % lines;
    link(ring_line(ring, position, lines), ring_line(ring, position + 1, lines), position);
}

// Warms the caches: the whole block loads every line, in the order of the chase. This leaves the
// caches as one thread's lap around the ring would, in about a thousandth of the time.
template <class Hop> __device__ inline void lap_with_block(const SondeJob &job, Line *ring) {
    u32 lines = line_count(job), start = stretch_start(job, 0);
#pragma unroll 4
    for (u32 step = threadIdx.x; step < lines; step += blockDim.x)
        touch<Hop>(job, ring_line(ring, start + step, lines));
    __syncthreads();
}

// Times job.operations hops, and writes this block's record. Call it from one thread of a block.
// The first pass chases the spare line, which warms the instruction cache without touching the
// ring. Only the second pass is reported.
template <class Hop> __device__ inline void time_stretch(const SondeJob &job, Line *ring) {
    u32 lines = line_count(job);
    Line *start = ring_line(ring, stretch_start(job, blockIdx.x), lines), *at;
    SondeTimer timer;
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
        at = pass ? start : ring + lines;
        u32 hops = pass ? (u32)job.operations : LEG;
        timer.start();
#pragma unroll 1
        for (u32 done = 0; done < hops; done += LEG) {
#pragma unroll
            for (int i = 0; i < LEG; i++)
                at = Hop::from(at);
        }
        timer.stop();
        if (!pass)
            job.records[blockIdx.x].proof = at->position;
    }
    timer.report(job, blockIdx.x);
    job.records[blockIdx.x].proof = at->position;
}
