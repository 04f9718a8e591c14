// Measures rates of atomics. Every thread adds 1 to a word, over and over, and the checksum is the sum
// of the words afterwards. With `words` of 1, all threads share one address.
#include "steps.cuh"

enum Kind { ADD, INCREMENT, SHARED_ADD, SHARED_INCREMENT };
constexpr Kind KIND = Kind({{kind}});
constexpr int UNROLL = 16;

__device__ inline void add_one(u32 *word, u32 one) {
    if (KIND == ADD)
        asm volatile("red.global.add.u32 [%0], %1;" ::"l"(word), "r"(one));
    if (KIND == INCREMENT)
        asm volatile("red.global.inc.u32 [%0], %1;" ::"l"(word), "r"(-one));
    if (KIND == SHARED_ADD)
        asm volatile("red.shared.add.u32 [%0], %1;" ::"r"(sonde_shared_address(word)), "r"(one));
    if (KIND == SHARED_INCREMENT)
        asm volatile("red.shared.inc.u32 [%0], %1;" ::"r"(sonde_shared_address(word)), "r"(-one));
}

__device__ inline void flood_word(u32 *word, u32 steps, u32 one) {
#pragma unroll 1
    for (; steps; steps -= UNROLL) {
#pragma unroll
        for (int i = 0; i < UNROLL; i++)
            add_one(word, one);
    }
}

// The compiler cannot see that threads share a word, so it does not combine a warp's atomics.
extern "C" __global__ void flood(SondeJob, u32 *data, u32 words, u32 steps, u32 one) {
    u32 *word = data + (blockIdx.x * blockDim.x + threadIdx.x) % words;
    flood_word(word, steps, one);
}

extern "C" __global__ void add_up(SondeJob job, const u32 *data, u32 words) {
    u64 total = blockIdx.x + threadIdx.x ? 0 : job.seed;
    for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < words; i += gridDim.x * blockDim.x)
        total += data[i];
    atomicAdd(&job.records[0].proof, total);
}

extern "C" __global__ void flood_shared(SondeJob job, u32 steps, u32 one) {
    __shared__ u32 data[32];
    data[threadIdx.x % 32] = 0;
    time_work(job, [&] {
        flood_word(data + threadIdx.x * (one - 1), steps, one);
        __syncthreads();
        return threadIdx.x ? 0 : *(volatile u32 *)data;
    });
}
