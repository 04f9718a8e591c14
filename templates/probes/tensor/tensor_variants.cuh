// Further kinds of matrix product, with the members of tensor.cuh's Tensor that the timed loops use.
#pragma once
#include "tensor.cuh"

constexpr int SUMMED_IN_FP16 = 5, SPARSE_FP16 = 6, SPARSE_INT8 = 7;
// Of every four elements along K, a sparse operand holds the first two.
constexpr u32 FIRST_TWO_OF_FOUR = 0x44444444;

// The operands are those of FP16. No result passes 2048 within a lap, so the sums are exact.
template <> struct Tensor<SUMMED_IN_FP16> : Tensor<0> {
    template <int COUNT> static __device__ u32 sum(const u32 (&results)[COUNT]) {
        float total = 0;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            float low, high;
            asm("{.reg .b16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h;}"
                : "=f"(low), "=f"(high)
                : "r"(results[i]));
            total += low + high;
        }
        return (u32)total;
    }
};

// Every element is 1, so the results add up to a quarter of the operations of the dense product
// that the sparse one stands for.
template <int TYPE, u32 ONES> struct TensorOfOnes : Tensor<TYPE> {
    // The seed is below 2^16, but the compiler does not know that.
    static __device__ u32 fragment(const SondeJob &job, bool is_b, u32 number) {
        return ONES + (u32)(job.seed >> 16) * (threadIdx.x + 2 * number + is_b);
    }
    static __device__ void lay_out(const SondeJob &, bool, u32 *words, u32 count) {
        for (u32 i = threadIdx.x; i < count; i += blockDim.x)
            words[i] = ONES;
    }
};
template <> struct Tensor<SPARSE_FP16> : TensorOfOnes<0, 0x3C003C00> {};
template <> struct Tensor<SPARSE_INT8> : TensorOfOnes<3, 0x01010101> {};
