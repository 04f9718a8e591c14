// Measures rates of atomics. Every thread adds 1 to a word, over and over, and the checksum is the sum
// of the words afterwards. With `words` of 1, all threads share one address.
#include "steps.cuh"

enum Kind { ADD, INCREMENT, FP32_REDUCTION, FP32_ATOMIC, FP16_REDUCTION, FP16_ATOMIC, SHARED_ADD, SHARED_INCREMENT };
constexpr Kind KIND = Kind({{kind}});
constexpr int UNROLL = 16;

// Returns the word's old value, or 0 from an instruction that gives none.
__device__ inline u32 add_one(u32 *word, u32 one) {
    const u32 two_halves = 0x3C003C00 * one, single = 0x3F800000 * one;
    u32 old = 0;
    if (KIND == ADD)
        asm volatile("red.global.add.u32 [%0], %1;" ::"l"(word), "r"(one));
    if (KIND == INCREMENT)
        asm volatile("red.global.inc.u32 [%0], %1;" ::"l"(word), "r"(-one));
    if (KIND == FP32_REDUCTION)
        asm volatile("red.global.add.f32 [%0], %1;" ::"l"(word), "r"(single));
    if (KIND == FP32_ATOMIC)
        asm volatile("atom.global.add.f32 %0, [%1], %2;" : "=r"(old) : "l"(word), "r"(single));
    if (KIND == FP16_REDUCTION)
        asm volatile("red.global.add.noftz.f16x2 [%0], %1;" ::"l"(word), "r"(two_halves));
    if (KIND == FP16_ATOMIC)
        asm volatile("atom.global.add.noftz.f16x2 %0, [%1], %2;" : "=r"(old) : "l"(word), "r"(two_halves));
    if (KIND == SHARED_ADD)
        asm volatile("red.shared.add.u32 [%0], %1;" ::"r"(sonde_shared_address(word)), "r"(one));
    if (KIND == SHARED_INCREMENT)
        asm volatile("red.shared.inc.u32 [%0], %1;" ::"r"(sonde_shared_address(word)), "r"(-one));
    return old;
}

// Returns a mixture of the old values, which is never all ones.
__device__ inline u32 flood_word(u32 *word, u32 steps, u32 one) {
    u32 mixture = 0;
#pragma unroll 1
    for (; steps; steps -= UNROLL) {
#pragma unroll
        for (int i = 0; i < UNROLL; i++)
            mixture |= add_one(word, one);
    }
    return mixture;
}

// The compiler cannot see that threads share a word, so it does not combine a warp's atomics.
extern "C" __global__ void flood(SondeJob job, u32 *data, u32 words, u32 steps, u32 one) {
    u32 *word = data + (blockIdx.x * blockDim.x + threadIdx.x) % words;
    if (flood_word(word, steps, one) == ~0u)
        job.records[0].proof = ~0ull;
}

extern "C" __global__ void add_up(SondeJob job, const u32 *data, u32 words) {
    u64 total = blockIdx.x + threadIdx.x ? 0 : job.seed;
    for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < words; i += gridDim.x * blockDim.x) {
        float value = __uint_as_float(data[i]);
        if (KIND == FP16_REDUCTION || KIND == FP16_ATOMIC)
            asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((unsigned short)data[i]));
        total += KIND <= INCREMENT ? data[i] : (u32)value;
    }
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
