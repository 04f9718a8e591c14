// A block that lingers, holding its share of something that an SM has only so much of.
#pragma once
#include "sonde.cuh"

// From sm_80 on, the system keeps a KiB of shared memory for each block.
constexpr u32 RESERVED_BYTES = __CUDA_ARCH__ >= 800 ? 1024 : 0;

__device__ inline u64 share_held(const SondeJob &job) {
    return job.footprint ? job.footprint + RESERVED_BYTES : job.ways;
}

// Keeping more values alive than a thread may have registers makes it take all that it may. Its result
// is zero, from a fresh load, so that the values cannot be folded before the wait.
template <int VALUES> __device__ inline u32 linger(const volatile u32 *zeros, u32 linger_ns) {
    u32 ballast[VALUES];
#pragma unroll
    for (int i = 0; i < VALUES; i++)
        ballast[i] = zeros[i];
    for (u64 began = sonde_ns(); sonde_ns() - began < linger_ns;)
        __nanosleep(500);
    __syncthreads();
    u32 zero = zeros[VALUES];
#pragma unroll
    for (int i = 0; i < VALUES; i++)
        zero = zero * zero + ballast[i];
    return zero;
}
