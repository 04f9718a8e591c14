// Measures the slowdown from warp divergence. When job.ways is 2, odd lanes take one side of a
// branch and even lanes the other. When it is 1, all take the same side. Each side has 256 FP32
// instructions, after which the lanes reconverge. A block of 1024 threads is timed with the cycle
// counter, and the result is the ratio of the two times. Every instruction adds 1, so the checksum
// is their number.
//
// The independent method is diverge_loops.cu, where half-warps stay apart for a whole loop.
#include "chain.cuh"

extern "C" __global__ void load(SondeJob job, u32 unit) {
    constexpr int STEPS = 256;
    time_block(job, [&] {
        float one = unit, x[4] = {0, one, 2 * one, 3 * one};
        u32 side = threadIdx.x % (u32)job.ways;
#pragma unroll 1
        for (u32 left = job.operations / STEPS; left; left--) {
            if (side) {
#pragma unroll
                for (int i = 0; i < STEPS; i++)
                    asm volatile("fma.rn.f32 %0, %0, %1, 0f3F800000;" : "+f"(x[i % 4]) : "f"(one));
            } else {
#pragma unroll
                for (int i = 0; i < STEPS; i++)
                    asm volatile("add.rn.f32 %0, %0, %1;" : "+f"(x[i % 4]) : "f"(one));
            }
            __syncwarp();
        }
        u32 count = x[0] + x[1] + x[2] + x[3] - 6;
        // The first thread's count is the checksum. Any other thread adds its count only if it is
        // wrong.
        return threadIdx.x == 0 || count != job.operations ? count : 0;
    });
}
