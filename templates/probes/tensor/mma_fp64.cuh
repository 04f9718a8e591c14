// The mma.sync instructions in FP64, for the probes that use them. Every element of their operands
// is 1, so a product adds its depth to each result, and the checksum is the work that the results
// show.
#pragma once
#include "steps.cuh"

// An 8 x 8 x 4 product.
__device__ inline void small_product(double *d, double a, double b) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                 : "+d"(d[0]), "+d"(d[1])
                 : "d"(a), "d"(b));
}

// A 16 x 8 x 4 product. Hopper needs that shape for its full rate; before it, there is only the
// small one.
__device__ inline void large_product(double *d, double a, double second_a, double b) {
#if __CUDA_ARCH__ >= 900
    asm volatile(
        "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
        : "d"(a), "d"(second_a), "d"(b));
#else
    small_product(d, a, b);
    small_product(d + 2, second_a, b);
#endif
}

// Returns the operations that made these results, which began as 0.
template <int COUNT> __device__ inline u64 operations_in(const double (&results)[COUNT]) {
    u64 multiply_adds = 0;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        multiply_adds += (u64)results[i];
    return 2 * multiply_adds;
}
