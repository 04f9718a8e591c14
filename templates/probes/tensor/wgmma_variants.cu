// Measures the rate of wgmma with FP16 accumulators, or with a sparse A. The loop and the checksum are
// those of wgmma_registers.cu; tensor_variants.cuh has the operands.
//
// One method has A in registers, and the other in shared memory.
#include "tensor_variants.cuh"
#include "wgmma.cuh"

constexpr int TYPE = {{type}};

#if {{a_in_registers}}
#define A_OPERAND "{%130,%131,%132,%133}"
#define NO_TRANSPOSES ", 0"
#else
#define A_OPERAND "%134"
#define NO_TRANSPOSES ", 0, 0"
#endif

// The operands are numbered as in wgmma.cuh. Operand 135 says which elements a sparse A holds.
#define VARIANT(instruction, results, after_b, tail)                                               \
    asm volatile("{.reg .pred adds; setp.ne.b32 adds, %128, 0;\n"                                  \
                 "wgmma.mma_async." instruction " " results ", " A_OPERAND ", %129" after_b        \
                 ", adds" tail ";}"                                                                \
                 : SIXTY_FOUR(0), SIXTY_FOUR(64)                                                   \
                 : "r"(adds), "l"(b), "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(a_tile),     \
                   "r"(kept))
#define HALF_RESULT_LIST                                                                           \
    "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"                                      \
    "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"                             \
    "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"                             \
    "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63}"

template <int KIND>
__device__ inline void product(u32 (&d)[RESULTS], const u32 *a, u64 a_tile, u64 b, u32 kept, u32 adds) {
    if constexpr (KIND == SUMMED_IN_FP16)
        VARIANT("sync.aligned.m64n256k16.f16.f16.f16", HALF_RESULT_LIST, "", ", 1, 1" NO_TRANSPOSES);
    if constexpr (KIND == SPARSE_FP16)
        VARIANT("sp.sync.aligned.m64n256k32.f32.f16.f16", RESULT_LIST, ", %135, 0", ", 1, 1" NO_TRANSPOSES);
    if constexpr (KIND == SPARSE_INT8)
        VARIANT("sp.sync.aligned.m64n256k64.s32.s8.s8", RESULT_LIST, ", %135, 0", "");
}

extern "C" __global__ void __launch_bounds__(256, 1) multiply(SondeJob job, u32 laps) {
    __shared__ __align__(128) uint4 a_tile[64 * 2];
    Tensor<TYPE>::lay_out(job, false, (u32 *)a_tile, sizeof a_tile / 4);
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
        product<TYPE>(d, a, describe(a_tile), steps_back ? b - TILE_IN_DESCRIPTOR : b, kept, adds);
    });
}
