// Measures the rate of mma.sync with FP16 accumulators, or with a sparse A. The loop and the checksum
// are those of mma_registers.cu; tensor_variants.cuh has the operands.
//
// The other probe is mma_many_warps.cu, in which a warp has only one product in flight.
#include "mma_variants.cuh"

constexpr int TYPE = {{type}};

extern "C" __global__ void multiply(SondeJob job, u32 laps, u32 zero) {
    u32 a[16], b[8];
#pragma unroll
    for (int i = 0; i < 16; i++) {
        a[i] = Tensor<TYPE>::fragment(job, false, i);
        b[i % 8] = Tensor<TYPE>::fragment(job, true, i % 8);
    }
    run_laps<TYPE>(job, laps, zero, [&](u32 *results, u32) {
#pragma unroll
        for (int i = 0; i < 32; i++)
            product<TYPE>(results + i % 8 * 4, a + i % 4 * 4, b + i % 8 / 4 * 4);
    });
}
