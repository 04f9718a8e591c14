// Shows roughly where L2 is full, by a mechanism that shares little with the latency curves. One
// warp on each of up to 64 SMs sweeps the buffer in address order, with four atomics in flight in
// each thread. That is too few for the SM to be the limit. The time for each atomic is the inverse
// of a bandwidth, and rises once the buffer outgrows L2. The sweep enters each page only once, so
// missing the TLB costs it little. The checksum counts the atomics.
//
// It is the witness of L2's size: curve_loads.cu and curve_atomics.cu must find their step here.
#include "line.cuh"

constexpr int IN_FLIGHT = 4;

// Touches `count` lines, starting again when it reaches the end. Returns the sum of their first
// words, each of which is 1.
__device__ inline u32 sweep_lines(const SondeJob &job, Line *buffer, u32 count) {
    u32 lines = line_count(job), threads = gridDim.x * blockDim.x;
    u32 first = blockIdx.x * blockDim.x + threadIdx.x, at = first, sum = 0;
#pragma unroll 1
    for (u32 done = 0; done < count; done += IN_FLIGHT) {
        Line *found[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            found[i] = AtomicAddZero::from(buffer + at);
            at = at + threads < lines ? at + threads : first;
        }
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            sum += (u32)(u64)found[i];
    }
    return sum;
}

extern "C" __global__ void warm(SondeJob job, Line *buffer, u32 count) {
    if (!sweep_lines(job, buffer, count))
        job.records[0].proof = ~0ull;
}

extern "C" __global__ void sweep(SondeJob job, Line *buffer) {
    SondeTimer timer;
    timer.start();
    u32 sum = sweep_lines(job, buffer, job.operations);
    timer.stop();
    if (threadIdx.x == 0 || sum != job.operations) {
        timer.report(job, blockIdx.x);
        job.records[blockIdx.x].proof = job.seed + sum;
    }
}
