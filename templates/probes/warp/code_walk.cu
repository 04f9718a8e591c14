// Measures the size of the instruction cache. One warp runs a loop of independent instructions. The
// loop's body is BLOCKS blocks of 1 KiB, and it starts again after as many as the footprint holds.
// Once the body no longer fits in the cache, each instruction takes more cycles. Every instruction
// adds 1 to one of four sums, and those add up to the checksum.
//
// One method uses FP32 multiply-adds, and the other integer ones.
#include "sonde.cuh"

constexpr bool USES_INTEGERS = {{integers}};
// An instruction has 16 bytes. A comparison and a branch end each block.
constexpr int BLOCK_BYTES = 1024, STEPS_PER_BLOCK = BLOCK_BYTES / 16 - 2, BLOCKS = 448;

__device__ inline void add_one(u32 &sum, u32 one) {
    if (USES_INTEGERS)
        asm volatile("mad.lo.u32 %0, %0, %1, %1;" : "+r"(sum) : "r"(one));
    else
        asm volatile("fma.rn.f32 %0, %0, %1, %1;" : "+r"(sum) : "r"(one));
}

// `whole_one` is 1, which the compiler must not know.
extern "C" __global__ void walk(SondeJob job, u32 laps, u32 whole_one) {
    const u32 blocks = job.footprint / BLOCK_BYTES;
    const u32 one = USES_INTEGERS ? whole_one : __float_as_uint(whole_one);
    u32 sums[4] = {threadIdx.x, threadIdx.x, threadIdx.x, threadIdx.x}; // 0 in the thread that reports
    SondeTimer timer;
    timer.start();
#pragma unroll 1
    for (u32 lap = 0; lap < laps; lap++) {
#pragma unroll
        for (u32 block = 1; block <= BLOCKS; block++) {
#pragma unroll
            for (int i = 0; i < STEPS_PER_BLOCK; i++)
                add_one(sums[i % 4], one);
            if (block == blocks)
                break;
        }
    }
    timer.stop();
    u64 total = job.seed;
    for (u32 sum : sums)
        total += USES_INTEGERS ? sum : (u32)__uint_as_float(sum);
    if (threadIdx.x == 0) {
        timer.report(job, 0);
        job.records[0].proof = total;
    }
}
