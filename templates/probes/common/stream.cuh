// Shared parts of the bandwidth tests: their data, and the kernels that fill and check a buffer.
// The data is pseudo-random, so memory compression cannot inflate a rate. Yet the host knows what
// it adds up to, so a sum of the words is a checksum that shows whether every byte was moved.
//
// A vector is 16 bytes. A tile is the contiguous part of the buffer that one block handles.
#pragma once
#include "sonde.cuh"

// Returns four pseudo-random words, chosen by `index`, that add up to `sum` modulo 2^32.
__device__ inline uint4 noise_summing_to(u32 sum, u32 index) {
    u32 a = index * 0x9E3779B1u;
    a = (a ^ a >> 15) * 0x85EBCA6Bu;
    a ^= a >> 13;
    u32 b = a * 0x2545F491u, c = b * 0x2545F491u;
    return make_uint4(a, b, c, sum - a - b - c);
}

// Returns the vector that belongs at `index`. Its words add up to the seed plus the number of the
// MiB in which it lies, so a test that reads one part of the buffer twice gets a wrong checksum.
__device__ inline uint4 stream_vector(const SondeJob &job, u64 index) {
    return noise_summing_to((u32)job.seed + (u32)(index >> 16), (u32)index);
}

__device__ inline u32 sum_of(uint4 words) { return words.x + words.y + words.z + words.w; }

// Returns the index of this thread's first vector, when each thread of a block handles `depth`
// vectors. Its later vectors follow at intervals of blockDim.x, so a warp's accesses are coalesced.
__device__ inline u64 first_in_tile(int depth) {
    return (u64)blockIdx.x * blockDim.x * depth + threadIdx.x;
}

// Copies this thread's DEPTH vectors into shared memory with cp.async, which bypasses L1 and the
// registers, and waits for them. It needs sm_80 or later.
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

// Computes the checksum after a write or a copy. Each block of 512 threads sums 16 KiB. It then
// changes one word of them, so the next repeat passes only if it writes the data again.
extern "C" __global__ void check_stream(SondeJob job, uint4 *data) {
    uint4 *mine = data + first_in_tile(2);
    uint4 first = mine[0];
    sonde_tally(job, sum_of(first) + sum_of(mine[blockDim.x]));
    if (threadIdx.x == 0)
        mine->x = first.x + 1;
}
