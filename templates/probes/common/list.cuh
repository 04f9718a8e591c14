// A pointer chase in which each line lies a fixed stride after the one before. The stride is about
// 0.618 of the buffer (the golden ratio), so consecutive hops land far apart. The global-memory
// probes named *_list use it.
//
// It is the independent counterpart of ring.cuh, and shares neither its order of lines nor its
// timed loop. It does not warm the instruction cache. A latency probe on it takes the slope between
// two chase lengths instead, which cancels every fixed cost.
#pragma once
#include "line.cuh"

// Returns a stride that has no factor in common with `lines`, so that the chase reaches every line.
// The inner loop is Euclid's algorithm.
__device__ inline u32 list_stride(u32 lines) {
    for (u32 stride = (u32)(lines * 0.618034f) | 1;; stride += 2) {
        u32 a = stride, b = lines;
        while (b) {
            u32 rest = a % b;
            a = b;
            b = rest;
        }
        if (a == 1)
            return stride;
    }
}

extern "C" __global__ void build_list(SondeJob job, Line *list) {
    u32 lines = line_count(job), stride = list_stride(lines);
    for (u64 position = blockIdx.x * blockDim.x + threadIdx.x; position < lines;
         position += gridDim.x * blockDim.x)
        link(list + position * stride % lines, list + (position + 1) * stride % lines, position);
}

// Times job.operations hops, and writes this block's record. Call it from one thread of a block.
template <class Hop> __device__ inline void time_list(const SondeJob &job, Line *list) {
    u32 lines = line_count(job);
    Line *at = list + (u64)stretch_start(job, blockIdx.x) * list_stride(lines) % lines;
    SondeTimer timer;
    timer.start();
#pragma unroll 1
    for (u32 left = job.operations / LEG; left; left--) {
#pragma unroll
        for (int i = 0; i < LEG; i++)
            at = Hop::from(at);
    }
    timer.stop();
    timer.report(job, blockIdx.x);
    job.records[blockIdx.x].proof = at->position;
}
