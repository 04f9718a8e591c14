// Measures the tensor cores' rate with mma.sync, with all operands in registers. Each warp
// multiplies two fragments of A by four of B, over and over, and the whole launch is timed. The
// checksum is the sum of the results (see tensor.cuh).
//
// The other probe is mma_shared.cu, which loads A from shared memory as it goes.
#include "mma.cuh"
#include "renew_fragment.cuh"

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
        for (int i = 0; i < 32; i++) {
            u32 *fragment = a + i % 8 / 4 * 4;
            if (i % 4 == 0)
                renew_fragment<TYPE>(fragment, zero);
            mma<TYPE>(results + i % 8 * 4, fragment, b + i % 4 * 2);
        }
    });
}
