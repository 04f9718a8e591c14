// A tile of two by four products, with every operand held in registers.
#include "mma.cuh"

constexpr int TYPE = {{type}};

extern "C" __global__ void multiply(SondeJob job, u32 laps, u32 zero) {
    u32 a[8], b[8];
#pragma unroll
    for (int i = 0; i < 8; i++) {
        a[i] = Tensor<TYPE>::fragment(job, false, i);
        b[i] = Tensor<TYPE>::fragment(job, true, i);
    }
    run_laps<TYPE>(job, laps, zero, [&](u32 *results, u32) {
#pragma unroll
        for (int i = 0; i < 32; i++)
            mma<TYPE>(results + i % 8 * 4, a + i % 8 / 4 * 4, b + i % 4 * 2);
    });
}
