// Data for the bandwidth probes. It does not compress, yet the host knows its sum.
#pragma once
#include "sonde.cuh"

// Four scrambled words that add up to `sum`, modulo 2^32.
__device__ inline uint4 noise_summing_to(u32 sum, u32 index) {
    u32 a = index * 0x9E3779B1u;
    a = (a ^ a >> 15) * 0x85EBCA6Bu;
    a ^= a >> 13;
    u32 b = a * 0x2545F491u, c = b * 0x2545F491u;
    return make_uint4(a, b, c, sum - a - b - c);
}

// Every 16 bytes of a stream add up to the seed plus the number of their MiB.
__device__ inline uint4 stream_vector(const SondeJob &job, u64 index) {
    return noise_summing_to((u32)job.seed + (u32)(index >> 16), (u32)index);
}

__device__ inline u32 sum_of(uint4 words) { return words.x + words.y + words.z + words.w; }

// Where this thread starts, when each block takes `depth` vectors a thread from one tile.
__device__ inline u64 first_in_tile(int depth) {
    return (u64)blockIdx.x * blockDim.x * depth + threadIdx.x;
}

// This thread's share of a tile, past L1 and the registers. It needs sm_80.
template <int DEPTH> __device__ inline void fetch_to_shared(uint4 *to, const uint4 *from) {
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                     :
                     : "r"(sonde_shared_address(to + i * blockDim.x)), "l"(from + i * blockDim.x)
                     : "memory");
    asm volatile("cp.async.wait_all;" ::: "memory");
}

extern "C" __global__ void fill_stream(SondeJob job, uint4 *data) {
    data[first_in_tile(1)] = stream_vector(job, first_in_tile(1));
}

// Sums 16 KiB a block of 512 threads, then spoils it, so that the next repeat must write it again.
extern "C" __global__ void check_stream(SondeJob job, uint4 *data) {
    uint4 *mine = data + first_in_tile(2);
    uint4 first = mine[0];
    sonde_tally(job, sum_of(first) + sum_of(mine[blockDim.x]));
    if (threadIdx.x == 0)
        mine->x = first.x + 1;
}
