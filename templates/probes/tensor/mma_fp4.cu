// Measures the rate of mma.sync with FP4 operands, on Blackwell's consumer chips. The loop and the
// checksum are those of mma_registers.cu; tensor_fp4.cuh has the operands.
//
// One method has a scale factor for every 32 elements (MXFP4), and the other for every 16 (NVFP4).
#include "mma.cuh"
#include "tensor_fp4.cuh"

constexpr bool IS_NVFP4 = {{nvfp4}};

#define SCALED_MMA(kind, scale_type, scales)                                                       \
    asm volatile("mma.sync.aligned.m16n8k64.row.col.kind::" kind ".f32.e2m1.e2m1.f32." scale_type  \
                 " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3}, %10, {0, 0}, %10, {0, 0};" \
                 : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                                  \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]), "r"(scales))

__device__ inline void product(u32 *d, const u32 *a, const u32 *b, u32 zero) {
    if constexpr (IS_NVFP4)
        SCALED_MMA("mxf4nvf4.block_scale.scale_vec::4X", "ue4m3", NVFP4_SCALES + zero);
    else
        SCALED_MMA("mxf4.block_scale.scale_vec::2X", "ue8m0", MXFP4_SCALES + zero);
}

extern "C" __global__ void multiply(SondeJob job, u32 laps, u32 zero) {
    u32 a[16], b[8];
#pragma unroll
    for (int i = 0; i < 16; i++) {
        a[i] = Tensor<FP4>::fragment(job, false, i);
        b[i % 8] = Tensor<FP4>::fragment(job, true, i % 8);
    }
    run_laps<FP4>(job, laps, zero, [&](u32 *results, u32) {
#pragma unroll
        for (int i = 0; i < 32; i++)
            product(results + i % 8 * 4, a + i % 4 * 4, b + i % 8 / 2 * 2, zero);
    });
}
