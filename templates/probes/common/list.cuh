// The ring's counterpart: lines visited at a fixed golden-ratio stride, and chased with no warm-up
// of the code. Probes on it take the slope between two lengths, which cancels every fixed cost.
#pragma once
#include "line.cuh"

// A stride with no factor in common with the count reaches every line.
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
