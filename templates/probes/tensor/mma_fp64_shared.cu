// Measures the rate of mma.sync in FP64, with the deepest shape, and with A loaded from shared
// memory for every 16 products. The whole launch is timed. The other probe is mma_fp64.cu, which has
// the shallowest shape and loads nothing in its loop.
#include "mma_fp64.cuh"

// `one` is 1, but is a kernel argument, so the compiler cannot fold it.
extern "C" __global__ void __launch_bounds__(256, 2) multiply(SondeJob job, u32 laps, u32 one) {
    __shared__ volatile double a_tile[8][32], zeros[32];
    const u32 lane = threadIdx.x % 32;
    a_tile[threadIdx.x / 32][lane] = one;
    zeros[lane] = 0;
    __syncthreads();
    // Each is loaded, so that the compiler knows no two to be equal and keeps all four products.
    double b[4], d[16];
#pragma unroll
    for (int i = 0; i < 4; i++)
        b[i] = a_tile[i][lane];
#pragma unroll
    for (int i = 0; i < 16; i++)
        d[i] = zeros[lane];
    time_work(job, [&] {
#pragma unroll 1
        for (; laps; laps--) {
            double a[8];
#pragma unroll
            for (int i = 0; i < 8; i++)
                a[i] = a_tile[i][lane];
#pragma unroll
            for (int i = 0; i < 16; i++)
                deep_product(d + i % 4 * 4, a, b);
        }
        return operations_in(d);
    });
}
