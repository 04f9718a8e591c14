// A pipeline: each thread sums one stage while the copies of the next three are under way.
#include "stream.cuh"

constexpr int DEPTH = {{depth}}, STAGES = 4;
extern __shared__ uint4 stages[];

extern "C" __global__ void stream(SondeJob job, const uint4 *data) {
    const uint4 *mine = data + first_in_tile(DEPTH);
    u32 sum = 0;
#pragma unroll
    for (int i = 0; i < DEPTH + STAGES - 1; i++) {
        if (i < DEPTH)
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                         :
                         : "r"(sonde_shared_address(stages + i % STAGES * blockDim.x + threadIdx.x)), "l"(mine + i * blockDim.x)
                         : "memory");
        asm volatile("cp.async.commit_group;\ncp.async.wait_group %0;" ::"n"(STAGES - 1) : "memory");
        if (i >= STAGES - 1)
            sum += sum_of(stages[(i + 1) % STAGES * blockDim.x + threadIdx.x]);
    }
    sonde_tally(job, sum);
}
