// A ring through all lines of a buffer in hashed order, timed as one long chase. The buffer holds
// one line more than the ring, which points at itself.
#pragma once
#include "line.cuh"

// A hash that permutes the next power of two, applied until it lands inside the ring.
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

// Written in ring order from where the chase will start, so the chase meets the oldest lines first.
extern "C" __global__ void build_ring(SondeJob job, Line *ring) {
    u32 lines = line_count(job), step = blockIdx.x * blockDim.x + threadIdx.x;
    if (step == 0)
        link(ring + lines, ring + lines, 0);
    if (step >= lines)
        return;
    u32 position = (stretch_start(job, 0) + step) % lines;
    link(ring_line(ring, position, lines), ring_line(ring, position + 1, lines), position);
}

// Leaves the caches as one serial lap would, in a thousandth of the time.
template <class Hop> __device__ inline void lap_with_block(const SondeJob &job, Line *ring) {
    u32 lines = line_count(job), start = stretch_start(job, 0);
#pragma unroll 4
    for (u32 step = threadIdx.x; step < lines; step += blockDim.x)
        touch<Hop>(job, ring_line(ring, start + step, lines));
    __syncthreads();
}

// The first pass spins on the spare line: it warms the instruction cache and none of the ring.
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
