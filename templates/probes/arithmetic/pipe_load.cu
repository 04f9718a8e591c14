// Keeps one execution pipe of every SM busy, so that ncu has a workload on which to read that
// pipe's counters. It measures no quantity itself. The parameter `pipe` selects the pipe: 0 tensor,
// 1 FP64, 2 special function, 3 integer logic, 4 FP16.
//
// Each thread runs eight independent chains of one instruction. The operands are chosen so that
// every chain ends on the value that it started with, which the compiler cannot know. The checksum
// is the seed once for each block, plus the number of chains that ended on another value.
#include "sonde.cuh"

constexpr int PIPE = {{pipe}}, CHAINS = 8;

struct Chain {
    u32 word;
    double wide;
    float tile[4];

    __device__ void step(u32 zero) {
        if (PIPE == 0)
            asm volatile(
                "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%5}, {%0,%1,%2,%3};"
                : "+f"(tile[0]), "+f"(tile[1]), "+f"(tile[2]), "+f"(tile[3])
                : "r"(word), "r"(zero));
        if (PIPE == 1)
            asm volatile("fma.rn.f64 %0, %0, %0, %0;" : "+d"(wide));
        if (PIPE == 2)
            asm volatile("sqrt.approx.ftz.f32 %0, %0;" : "+f"(tile[0]));
        if (PIPE == 3)
            asm volatile("shf.l.wrap.b32 %0, %0, %0, %1;" : "+r"(word) : "r"(zero));
        if (PIPE == 4)
            asm volatile("fma.rn.f16x2 %0, %0, %1, %0;" : "+r"(word) : "r"(zero));
    }
};

extern "C" __global__ void load(SondeJob job, u32 zero, const u32 *zeros) {
    Chain chains[CHAINS];
#pragma unroll
    for (int i = 0; i < CHAINS; i++) {
        float start = zeros[i];
        // 0x3C003C00 is a pair of FP16 ones.
        chains[i] = {zeros[i] + 0x3C003C00, start, {start, start, start, start}};
    }
    u32 left = job.operations / ((u64)gridDim.x * blockDim.x * CHAINS), wrong_chains = 0;
#pragma unroll 32
    for (; left; left--) {
#pragma unroll
        for (int i = 0; i < CHAINS; i++)
            chains[i].step(zero);
    }
#pragma unroll
    for (int i = 0; i < CHAINS; i++)
        wrong_chains +=
            chains[i].word != 0x3C003C00 || chains[i].wide != 0 || chains[i].tile[0] != 0;
    sonde_tally(job, wrong_chains + (threadIdx.x == 0 ? job.seed : 0));
}
