// Measures the latency and the rate of mma.sync in FP64, with both operands in registers. The other
// probes are mma_bursts.cu for the latency, and mma_fp64_shared.cu for the rate.
#include "mma_fp64.cuh"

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
        return operations_in(d);
    });
}
