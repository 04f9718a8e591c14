// Chains of multiply-adds that count themselves: each adds exactly 1, which the compiler cannot
// know, since the factor `one` arrives at run time.
#pragma once
#include "sonde.cuh"

constexpr int BURST = 1024; // multiply-adds between two branches

template <int CHAINS> struct Counters {
    float chain[CHAINS];

    // They start apart, or the compiler would keep only one.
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

__device__ inline u32 bursts_per_thread(const SondeJob &job) {
    return job.operations / (2ull * BURST * gridDim.x * blockDim.x);
}

__device__ inline u32 seed_for_first_thread(const SondeJob &job) {
    return blockIdx.x + threadIdx.x == 0 ? job.seed : 0;
}
