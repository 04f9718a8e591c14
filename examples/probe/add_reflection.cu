// The second probe for the latency of an FP32 addition. It differs from add_counter.cu in ways that
// would expose a mistake there: a whole warp runs, each result feeds the second operand of a
// subtraction, and the host takes the slope between two lengths, which cancels any fixed cost.
//
// Each step subtracts the value from 1 or from 3 in turn. Since 3 - (1 - x) = x + 2, the value gains
// 1 for each step on average, and its final value is the checksum.
#include "sonde.cuh"

constexpr int UNROLLED = 512;

extern "C" __global__ void chain(SondeJob job, float one) {
    float value = job.seed + threadIdx.x, three = 3 * one;
    SondeTimer timer;
    timer.start();
#pragma unroll 1
    for (u32 left = job.operations / UNROLLED; left; left--) {
#pragma unroll
        for (int i = 0; i < UNROLLED; i += 2) {
            asm volatile("sub.rn.f32 %0, %1, %0;" : "+f"(value) : "f"(one));
            asm volatile("sub.rn.f32 %0, %1, %0;" : "+f"(value) : "f"(three));
        }
    }
    timer.stop();
    // Only one thread may write each record.
    if (threadIdx.x == 0) {
        timer.report(job, 0);
        job.records[0].proof = value;
    }
}
