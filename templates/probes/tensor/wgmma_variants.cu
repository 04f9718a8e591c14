// Measures the rate of wgmma with FP16 accumulators, or with a sparse A. A is in registers. The loop
// and the checksum are those of wgmma_registers.cu; tensor_variants.cuh has the operands.
//
// One method issues products of 256 columns, and the other twice as many of 128.
#include "tensor_variants.cuh"
#include "wgmma.cuh"

constexpr int TYPE = {{type}}, COLUMNS = {{columns}};

#define FIRST_32                                                                                   \
    "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"                                       \
    "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define SECOND_32                                                                                  \
    "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"                             \
    "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define LIST_OF_64 "{" FIRST_32 "," SECOND_32 "}"

// The operands are numbered as in wgmma.cuh, with the accumulators from `first` on coming first.
// Operand 134 says which elements a sparse A holds.
#define VARIANT(instruction, results, first, tail)                                                 \
    asm volatile("{.reg .pred adds; setp.ne.b32 adds, %128, 0;\n"                                  \
                 "wgmma.mma_async." instruction " " results ", {%130,%131,%132,%133}, %129" tail   \
                 ";}"                                                                              \
                 : SIXTY_FOUR(first), SIXTY_FOUR(64 - first)                                       \
                 : "r"(adds), "l"(b), "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(kept))
#define PRODUCT(sparse, types, wide_results, narrow_results, tail)                                 \
    if constexpr (COLUMNS == 256) {                                                                \
        VARIANT(sparse "sync.aligned.m64n256" types, wide_results, 0, tail);                       \
    } else {                                                                                       \
        VARIANT(sparse "sync.aligned.m64n128" types, narrow_results, 0, tail);                     \
        VARIANT(sparse "sync.aligned.m64n128" types, narrow_results, 64, tail);                    \
    }

template <int KIND>
__device__ inline void product(u32 (&d)[RESULTS], const u32 *a, u64 b, u32 kept, u32 adds) {
    if constexpr (KIND == SUMMED_IN_FP16) {
        PRODUCT("", "k16.f16.f16.f16", LIST_OF_64, "{" FIRST_32 "}", ", adds, 1, 1, 0")
    }
    if constexpr (KIND == SPARSE_FP16) {
        PRODUCT("sp.", "k32.f32.f16.f16", RESULT_LIST, LIST_OF_64, ", %134, 0, adds, 1, 1, 0")
    }
    if constexpr (KIND == SPARSE_INT8) {
        PRODUCT("sp.", "k64.s32.s8.s8", RESULT_LIST, LIST_OF_64, ", %134, 0, adds")
    }
}

extern "C" __global__ void __launch_bounds__(256, 1) multiply(SondeJob job, u32 laps) {
    u32 a[4], kept = FIRST_TWO_OF_FOUR + (u32)(job.seed >> 16) * threadIdx.x;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        a[i] = Tensor<TYPE>::fragment(job, false, i);
        // This makes the compiler keep the value, instead of computing it again in the timed loop.
        asm volatile("" : "+r"(a[i]));
    }
    run_laps<TYPE>(job, laps, [&](u32(&d)[RESULTS], int tile, u64 b, u32 adds) {
        // A sparse product reads a little past its tile of B, so it never starts at the last.
        constexpr u64 TILE_IN_DESCRIPTOR = 256 * 2;
        bool steps_back = TYPE != SUMMED_IN_FP16 && tile == TILES - 1;
        product<TYPE>(d, a, steps_back ? b - TILE_IN_DESCRIPTOR : b, kept, adds);
    });
}
