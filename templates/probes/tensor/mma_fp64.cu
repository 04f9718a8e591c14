// Measures the latency and the rate of mma.sync in FP64. Every element of the operands is 1, so a
// product adds its depth to each result, and the checksum is the work that the results show.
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

// The operands and the accumulators are read from memory, so that the compiler knows no two to be
// equal and keeps each in its own registers.
extern "C" __global__ void set_up(SondeJob, double *numbers) { numbers[threadIdx.x] = threadIdx.x; }

extern "C" __global__ void latency(SondeJob job, const volatile double *numbers) {
    constexpr int UNROLL = 64;
    double a = numbers[1], b = numbers[1], d[2] = {numbers[0], numbers[0]};
    SondeTimer timer = time_steps<UNROLL>(job, [&](u32) { small_product(d, a, b); });
    report_steps(job, timer, (u32)((d[0] + d[1]) / 8) - UNROLL - (u32)job.operations);
}

extern "C" __global__ void multiply(SondeJob job, const volatile double *numbers, u32 laps) {
    double a = numbers[1], second_a = numbers[1], b = numbers[1], d[16];
#pragma unroll
    for (int i = 0; i < 16; i++)
        d[i] = numbers[0];
    time_work(job, [&] {
#pragma unroll 1
        for (; laps; laps--) {
#pragma unroll
            for (int i = 0; i < 128; i++)
                large_product(d + i % 4 * 4, a, second_a, b);
        }
        u64 multiply_adds = 0;
#pragma unroll
        for (int i = 0; i < 16; i++)
            multiply_adds += (u64)d[i];
        return 2 * multiply_adds;
    });
}
