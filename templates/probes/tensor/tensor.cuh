// Operands and checksums for the tensor-core probes, which compute D += A * B. No element is zero,
// since zeros draw less power and could flatter the rate. Yet the host knows the sum of the
// results. A probe's `type` parameter selects Tensor<TYPE>: 0 FP16, 1 BF16, 2 TF32, 3 INT8 or 4 FP8
// (E4M3).
//
// Along K, the dimension that is summed over, each operand is a row of 16-byte chunks, in registers
// and in shared memory alike. A chunk has four words, and a word packs one, two or four elements.
// The words of a chunk of A are x, x, 1, 1, and those of B are y, -y, y, 1 - y, where x and y are
// small random whole numbers. Their dot product is xy - xy + y + 1 - y = 1 for each element of a
// word, and takes eight operations. So all results add up to operations / 8, which is the checksum.
#pragma once
#include "sonde.cuh"

template <int TYPE> struct Tensor {
    static __device__ constexpr int element_bits() {
        if (TYPE <= 1)
            return 16;
        return TYPE == 2 ? 32 : 8;
    }
    static __device__ constexpr int exponent_bits() {
        if (TYPE == 0)
            return 5;
        return TYPE == 4 ? 4 : 8;
    }
    static constexpr bool IS_INTEGER = TYPE == 3;
    static constexpr int BITS = element_bits();

    // Returns the bits of a small, non-zero whole number in this type. For a floating-point type,
    // it converts to FP32, changes the exponent's bias and drops the low bits of the fraction.
    static __device__ u32 encode(int whole) {
        constexpr int EXPONENT = exponent_bits();
        constexpr int FRACTION = IS_INTEGER ? 0 : BITS - 1 - EXPONENT;
        if (IS_INTEGER)
            return whole & 0xFF;
        u32 wide = __float_as_uint(abs(whole)) - ((128 - (1 << (EXPONENT - 1))) << 23);
        return (u32)(whole < 0) << (BITS - 1) | wide >> (23 - FRACTION);
    }

    // Returns the word at `place`, from 0 to 3, of a chunk of A or B. x and y lie between 2 and 7
    // in size.
    static __device__ u32 word(const SondeJob &job, bool is_b, u32 chunk, u32 place) {
        u32 noise = (chunk * 2 + is_b + ((u32)job.seed << 16)) * 0x9E3779B1u, packed = 0;
        noise = (noise ^ noise >> 15) * 0x85EBCA6Bu;
#pragma unroll
        for (int i = 0; i < 32 / BITS; i++, noise >>= 8) {
            int size = 2 + (noise & 0x7F) % 6, value = noise & 0x80 ? -size : size;
            int of_b = value;
            if (place == 1)
                of_b = -value;
            else if (place == 3)
                of_b = 1 - value;
            int of_a = place < 2 ? value : 1;
            packed |= encode(is_b ? of_b : of_a) << (i * BITS);
        }
        return packed;
    }

    // Returns this lane's word of register `number` of an operand. Each group of four lanes holds
    // one chunk.
    static __device__ u32 fragment(const SondeJob &job, bool is_b, u32 number) {
        return word(job, is_b, number * 256 + threadIdx.x / 4, threadIdx.x % 4);
    }

    // Fills an operand in shared memory, using the whole block.
    static __device__ void lay_out(const SondeJob &job, bool is_b, u32 *words, u32 count) {
        for (u32 i = threadIdx.x; i < count; i += blockDim.x)
            words[i] = word(job, is_b, i / 4, i % 4);
    }

    // Adds up a thread's accumulators. The tensor cores sum FP8 products with only 13 bits, so a
    // caller must sum and clear its accumulators before they pass a few thousand.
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

// Writes the block's times, and adds every thread's `total` to the checksum. It takes the place of
// sonde_tally, whose 32 bits a block's total would overflow.
__device__ inline void tally_products(const SondeJob &job, const SondeTimer &timer, u64 total) {
    for (int distance = 16; distance; distance /= 2)
        total += __shfl_xor_sync(~0u, total, distance);
    if (threadIdx.x == 0)
        timer.report(job, blockIdx.x);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&job.records[blockIdx.x % (u32)job.record_count].proof,
                  total + (blockIdx.x + threadIdx.x ? 0 : job.seed));
}
