// A chain of 16-byte links at whatever places a Layout gives, for probes whose pattern is the point.
// A Layout has count(job) and offset(job, position).
#pragma once
#include "line.cuh"

__device__ inline u32 scramble(u32 x) {
    x = (x + 1) * 0x9E3779B1u;
    x = (x ^ x >> 15) * 0x85EBCA6Bu;
    return x ^ x >> 13;
}

template <class Layout> __device__ inline Line *place(const SondeJob &job, char *ground, u32 position) {
    return (Line *)(ground + Layout::offset(job, position));
}

template <class Layout> __device__ inline void lay_trail(const SondeJob &job, char *ground) {
    u32 count = Layout::count(job);
    for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        *(ulonglong2 *)place<Layout>(job, ground, i) = make_ulonglong2((u64)place<Layout>(job, ground, (i + 1) % count), i);
}

template <class Layout, class Hop> __device__ inline void warm_trail(const SondeJob &job, char *ground) {
#pragma unroll 4
    for (u32 i = threadIdx.x, count = Layout::count(job); i < count; i += blockDim.x)
        touch<Hop>(job, place<Layout>(job, ground, i));
    __syncthreads();
}

template <class Layout, class Hop> __device__ inline void time_trail(const SondeJob &job, char *ground) {
    if (threadIdx.x)
        return;
    Line *at = place<Layout>(job, ground, 0);
    SondeTimer timer;
    timer.start();
#pragma unroll 1
    for (u32 left = job.operations / 32; left; left--) {
#pragma unroll
        for (int i = 0; i < 32; i++)
            at = Hop::from(at);
    }
    timer.stop();
    timer.report(job, 0);
    job.records[0].proof = job.seed + job.operations - job.operations % Layout::count(job) + at->position;
}
