// Measures the size of the instruction cache. One warp runs a loop of independent instructions. The
// loop's body is BLOCKS blocks of 1 KiB, and it starts again after as many as the footprint holds.
// Once the body no longer fits in the cache, each instruction takes more cycles. Every instruction
// adds 1 to one of four sums, and those add up to the checksum.
//
// One method uses FP32 multiply-adds, and the other integer ones.
#include "sonde.cuh"

constexpr bool USES_INTEGERS = {{integers}};
constexpr int BLOCK_BYTES = 1024, BLOCKS = 448;

// An instruction has 16 bytes, so a block is these 62, a comparison and a branch. They are one asm
// statement, since the compiler takes many seconds over 28,000 separate ones.
#define TWO(operation, a, b) operation " " a ", " a ", %4, %4; " operation " " b ", " b ", %4, %4; "
#define FOUR(operation) TWO(operation, "%0", "%1") TWO(operation, "%2", "%3")
#define TWENTY(operation) FOUR(operation) FOUR(operation) FOUR(operation) FOUR(operation) FOUR(operation)
#define BLOCK(operation)                                                                           \
    asm volatile(TWENTY(operation) TWENTY(operation) TWENTY(operation) TWO(operation, "%0", "%1")  \
                 : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])                      \
                 : "r"(one))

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
            if constexpr (USES_INTEGERS)
                BLOCK("mad.lo.u32");
            else
                BLOCK("fma.rn.f32");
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
