// Measures the rate of mma.sync in FP64, with the deepest shape, and with A loaded from shared
// memory for every 16 products. The whole launch is timed. The other probe is mma_fp64.cu, which has
// the shallowest shape, keeps several products of each warp in flight, and loads nothing in its loop.
#include "mma_fp64.cuh"

// Does the work of a 16 x 8 x 16 product. A lane holds eight elements of a, four of b, and four of each
// tile of d. Only Hopper's hardware has that shape. Elsewhere the work is one dependent chain of small
// products, so that it is the number of warps that fills the units.
__device__ inline void deep_product(double *d, int tile, const double *a, const double *b) {
#if __CUDA_ARCH__ == 900
    d += tile * 4;
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, "
                 "{%4,%5,%6,%7,%8,%9,%10,%11}, {%12,%13,%14,%15}, {%0,%1,%2,%3};"
                 : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
                 : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(a[4]), "d"(a[5]), "d"(a[6]),
                   "d"(a[7]), "d"(b[0]), "d"(b[1]), "d"(b[2]), "d"(b[3]));
#else
#pragma unroll
    for (int i = 0; i < 8; i++)
        small_product(d, a[i], b[i / 2]);
#endif
}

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
                deep_product(d, i % 4, a, b);
        }
        return operations_in(d);
    });
}
