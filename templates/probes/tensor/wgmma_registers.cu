// A comes from registers, and only B from shared memory.
#include "wgmma.cuh"

template <int TYPE> __device__ inline void product(u32 (&d)[RESULTS], const u32 *a, u64 b, u32 adds) {
    WGMMA("{%130,%131,%132,%133}", ", 0", "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]));
}

extern "C" __global__ void __launch_bounds__(256, 1) multiply(SondeJob job, u32 laps) {
    u32 a[4 * TILES];
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++) {
        a[i] = Tensor<{{type}}>::fragment(job, false, i);
        asm volatile("" : "+r"(a[i])); // made once, not again inside the loop
    }
    run_laps<{{type}}>(job, laps, [&](u32(&d)[RESULTS], int tile, u64 b, u32 adds) {
        product<{{type}}>(d, a + 4 * tile, b, adds);
    });
}
