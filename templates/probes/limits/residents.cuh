// Shared parts of the probes that find how many blocks, registers and bytes of shared memory an SM
// can hold. They launch far more blocks than fit, and each block waits for a while, so the SMs fill
// up. The most blocks that are resident at once, times what each one holds, is the SM's capacity.
#pragma once
#include "sonde.cuh"

// From sm_80 on, the system reserves 1 KiB of shared memory for each block.
constexpr u32 RESERVED_BYTES = __CUDA_ARCH__ >= 800 ? 1024 : 0;

// Returns how much one block holds of the resource that is measured. For shared memory, the
// manifest gives the bytes as job.footprint. Otherwise job.ways is the block's registers, or 1 to
// count blocks.
__device__ inline u64 share_held(const SondeJob &job) {
    return job.footprint ? job.footprint + RESERVED_BYTES : job.ways;
}

// Waits for `linger_ns` while it keeps VALUES values live. With more values than a thread may have
// registers, the compiler gives the thread all the registers that it may have. The result is always
// zero. It starts from a value that is loaded after the wait, so that the compiler cannot combine
// the values before the wait.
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
