// The mma.sync instruction in each number type, and the timed loop of the probes that use it. In
// one matrix product, a warp multiplies 16 rows of A by 8 columns of B, each 32 bytes long. Turing
// (sm_75) has no instruction of that size, so there it takes several smaller ones. tensor.cuh
// explains the operands and the checksum.
#pragma once
#include "tensor.cuh"

#define MMA(shape_and_types)                                                                       \
    asm volatile("mma.sync.aligned." shape_and_types                                               \
                 " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                          \
                 : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                                  \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

// One matrix product: d += a * b. A lane holds four words of d, four of a and two of b.
template <int TYPE> __device__ inline void mma(u32 *d, const u32 *a, const u32 *b) {
#if __CUDA_ARCH__ >= 800
    if constexpr (TYPE == 0)
        MMA("m16n8k16.row.col.f32.f16.f16.f32");
    if constexpr (TYPE == 1)
        MMA("m16n8k16.row.col.f32.bf16.bf16.f32");
    if constexpr (TYPE == 2)
        MMA("m16n8k8.row.col.f32.tf32.tf32.f32");
    if constexpr (TYPE == 3)
        MMA("m16n8k32.row.col.s32.s8.s8.s32");
    if constexpr (TYPE == 4)
        MMA("m16n8k32.row.col.f32.e4m3.e4m3.f32");
#else
#pragma unroll
    for (int k = 0; k < 2; k++) {
        if constexpr (TYPE == 0)
            asm volatile(
                "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
                : "r"(a[2 * k]), "r"(a[2 * k + 1]), "r"(b[k]));
#pragma unroll
        for (int m = 0; m < 2 && TYPE == 3; m++)
            asm volatile(
                "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
                : "+r"(d[2 * m]), "+r"(d[2 * m + 1])
                : "r"(a[2 * k + m]), "r"(b[k]));
    }
#endif
}

// Runs `laps` laps of 1024 matrix products in each warp. `turn` issues 32 products into eight
// independent accumulators of four words each. After each lap the accumulators are added to the
// checksum and cleared.
template <int TYPE, class Turn>
__device__ inline void run_laps(const SondeJob &job, u32 laps, u32 zero, Turn turn) {
    u32 results[32] = {};
    u64 total = 0;
    SondeTimer timer;
    timer.start();
#pragma unroll 1
    for (; laps; laps--) {
#pragma unroll 2
        for (u32 i = 0; i < 32; i++)
            turn(results, i);
        total += Tensor<TYPE>::sum(results);
        // `zero` is a kernel argument, so the compiler cannot reuse the results of an earlier lap.
#pragma unroll
        for (int i = 0; i < 32; i++)
            results[i] &= zero;
    }
    timer.stop();
    tally_products(job, timer, total);
}
