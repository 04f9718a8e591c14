// Chains of FP32 fused multiply-adds, for the FP32 peak, the clock's load and the contention check.
// Each multiply-add computes x * one + 1, so a chain's final value counts the instructions that
// ran, and serves as the checksum. The factor `one` is a kernel argument, so the compiler cannot
// fold the chain into a single addition.
#pragma once
#include "sonde.cuh"

// The number of multiply-adds that are unrolled between two branches.
constexpr int BURST = 1024;

// CHAINS independent chains in one thread. total() is `head_start` plus the number of
// multiply-adds.
template <int CHAINS> struct Counters {
    float chain[CHAINS];

    // Each chain starts from a different value. Otherwise the compiler would keep only one of them.
    __device__ explicit Counters(u32 head_start) {
#pragma unroll
        for (int i = 0; i < CHAINS; i++)
            chain[i] = head_start * (i == 0) + threadIdx.x + i;
    }
    __device__ void burst(float one) {
#pragma unroll
        for (int i = 0; i < BURST; i++)
            chain[i % CHAINS] = fmaf(chain[i % CHAINS], one, 1.0f);
    }
    __device__ u32 total() const {
        u32 sum = 0;
#pragma unroll
        for (int i = 0; i < CHAINS; i++)
            sum += (u32)chain[i] - threadIdx.x - i;
        return sum;
    }
};

// job.operations counts a multiply-add as two operations, over the whole grid.
__device__ inline u32 bursts_per_thread(const SondeJob &job) {
    return job.operations / (2ull * BURST * gridDim.x * blockDim.x);
}

__device__ inline u32 seed_for_first_thread(const SondeJob &job) {
    return blockIdx.x + threadIdx.x == 0 ? job.seed : 0;
}
