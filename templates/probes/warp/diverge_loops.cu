// With two ways, each half of a warp runs a whole loop of integer multiply-adds of its own.
#include "chain.cuh"

// The two differ only so that the compiler cannot join them.
template <int GAIN> __device__ __noinline__ u32 count_to(u32 steps, u32 one) {
    u32 x[4] = {threadIdx.x, threadIdx.x + 1, threadIdx.x + 2, threadIdx.x + 3};
#pragma unroll 1
    for (u32 left = steps / 256; left; left--) {
#pragma unroll
        for (int i = 0; i < 256; i++)
            asm volatile("mad.lo.u32 %0, %0, %1, %2;" : "+r"(x[i % 4]) : "r"(one), "n"(GAIN));
    }
    return (x[0] + x[1] + x[2] + x[3] - 4 * threadIdx.x - 6) / GAIN;
}

extern "C" __global__ void load(SondeJob job, u32 one) {
    time_block(job, [&] {
        u32 steps = job.operations;
        u32 count = threadIdx.x % 32 * job.ways / 32 ? count_to<2>(steps, one) : count_to<1>(steps, one);
        return threadIdx.x == 0 || count != steps ? count : 0;
    });
}
