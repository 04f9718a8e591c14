// Measures the slowdown from warp divergence. When job.ways is 2, the two halves of each warp run
// separate loops of integer multiply-adds. When it is 1, all lanes run the same loop. A block of
// 1024 threads is timed with the cycle counter, and the result is the ratio of the two times. The
// checksum is the number of multiply-adds.
//
// The independent method is diverge_branch.cu, where odd and even lanes part and reconverge often.
#include "chain.cuh"

// Runs `steps` multiply-adds that each add GAIN, and returns how many ran. The two half-warps use
// different gains only so that the compiler cannot merge their loops.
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
        // The condition is true for lanes 16 to 31 when job.ways is 2, and for no lane when it is
        // 1.
        u32 count =
            (threadIdx.x % 32 * job.ways / 32) ? count_to<2>(steps, one) : count_to<1>(steps, one);
        // The first thread's count is the checksum. Any other thread adds its count only if it is
        // wrong.
        return threadIdx.x == 0 || count != steps ? count : 0;
    });
}
