// Operands for the tensor cores, none of them zero, whose product the host knows. The types are
// 0 FP16, 1 BF16, 2 TF32, 3 INT8 and 4 FP8 (E4M3).
//
// Along K, every operand is a row of 16-byte chunks, in registers and in shared memory alike. The four
// words of a chunk of A are x, x, 1, 1, and those of B are y, -y, z, 1 - z, with x, y and z random. So
// any two chunks give the number of elements in a word, and all results add up to operations / 8.
#pragma once
#include "sonde.cuh"

template <int TYPE> struct Tensor {
    static constexpr bool IS_INTEGER = TYPE == 3;
    static constexpr int BITS = TYPE <= 1 ? 16 : TYPE == 2 ? 32 : 8;

    static __device__ u32 encode(int whole) {
        constexpr int EXPONENT = TYPE == 0 ? 5 : TYPE == 4 ? 4 : 8, FRACTION = IS_INTEGER ? 0 : BITS - 1 - EXPONENT;
        if (IS_INTEGER)
            return whole & 0xFF;
        u32 wide = __float_as_uint(abs(whole)) - ((128 - (1 << (EXPONENT - 1))) << 23);
        return (u32)(whole < 0) << (BITS - 1) | wide >> (23 - FRACTION);
    }

    static __device__ u32 word(const SondeJob &job, bool is_b, u32 chunk, u32 place) {
        u32 noise = (chunk * 2 + is_b + ((u32)job.seed << 16)) * 0x9E3779B1u, packed = 0;
        noise = (noise ^ noise >> 15) * 0x85EBCA6Bu;
#pragma unroll
        for (int i = 0; i < 32 / BITS; i++, noise >>= 8) {
            int size = 2 + (noise & 0x7F) % 6, value = noise & 0x80 ? -size : size;
            int of_b = place == 1 ? -value : place == 3 ? 1 - value : value;
            packed |= encode(is_b ? of_b : place < 2 ? value : 1) << (i * BITS);
        }
        return packed;
    }

    // A lane's word of a fragment: each group of four lanes holds one chunk.
    static __device__ u32 fragment(const SondeJob &job, bool is_b, u32 number) {
        return word(job, is_b, number * 256 + threadIdx.x / 4, threadIdx.x % 4);
    }

    static __device__ void lay_out(const SondeJob &job, bool is_b, u32 *words, u32 count) {
        for (u32 i = threadIdx.x; i < count; i += blockDim.x)
            words[i] = word(job, is_b, i / 4, i % 4);
    }

    // FP8 is summed with only 13 bits, so accumulators must be emptied before they pass a few thousand.
    template <int COUNT> static __device__ u32 sum(const u32 (&results)[COUNT]) {
        u32 whole = 0;
        float real = 0;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            whole += results[i];
            real += __uint_as_float(results[i]);
        }
        return IS_INTEGER ? whole : (u32)real;
    }
};

// A block's total would overflow sonde_tally.
__device__ inline void tally_products(const SondeJob &job, const SondeTimer &timer, u64 total) {
    for (int distance = 16; distance; distance /= 2)
        total += __shfl_xor_sync(~0u, total, distance);
    if (threadIdx.x == 0)
        timer.report(job, blockIdx.x);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&job.records[blockIdx.x % (u32)job.record_count].proof, total + (blockIdx.x + threadIdx.x ? 0 : job.seed));
}
