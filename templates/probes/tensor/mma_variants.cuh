// Adds to mma.cuh the forms of mma.sync that have FP16 accumulators, or a sparse A.
#pragma once
#include "mma.cuh"
#include "tensor_variants.cuh"

// From sm_100 on, only the form that CUDA 12.5 added is one instruction.
#if __CUDA_ARCH__ >= 1000
#define SPARSE "mma.sp::ordered_metadata"
#else
#define SPARSE "mma.sp"
#endif

#define SPARSE_MMA(shape_and_types)                                                                \
    asm volatile(SPARSE ".sync.aligned." shape_and_types                                           \
                 " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9,%10,%11}, {%0,%1,%2,%3}, %12, 0;"          \
                 : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                                  \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]), "r"(b[2]),    \
                   "r"(b[3]), "r"(FIRST_TWO_OF_FOUR))

// One matrix product: d += a * b. A sparse one reads four words of b, and the others two.
template <int KIND> __device__ inline void product(u32 *d, const u32 *a, const u32 *b) {
    if constexpr (KIND < SUMMED_IN_FP16)
        mma<KIND>(d, a, b);
    if constexpr (KIND == SUMMED_IN_FP16)
        asm volatile(
            "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%0,%1};"
            : "+r"(d[0]), "+r"(d[1])
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
    if constexpr (KIND == SPARSE_FP16)
        SPARSE_MMA("m16n8k32.row.col.f32.f16.f16.f32");
    if constexpr (KIND == SPARSE_INT8)
        SPARSE_MMA("m16n8k64.row.col.s32.s8.s8.s32");
}
