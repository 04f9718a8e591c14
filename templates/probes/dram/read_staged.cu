// Measures the bandwidth of asynchronous copies from DRAM with a software pipeline of four stages
// in shared memory. Each thread sums one stage, for the checksum, while its cp.async copies into
// the other three are in flight. The whole launch is timed.
//
// This is the third method. read_async.cu and read_bulk.cu wait for a whole tile before they sum
// it, and their copies bypass L1.
#include "stream.cuh"

constexpr int DEPTH = {{depth}}, STAGES = 4;
extern __shared__ uint4 stages[];

extern "C" __global__ void stream(SondeJob job, const uint4 *data) {
    const uint4 *mine = data + first_in_tile(DEPTH);
    u32 sum = 0;
#pragma unroll
    for (int i = 0; i < DEPTH + STAGES - 1; i++) {
        if (i < DEPTH)
            asm volatile(
                "cp.async.ca.shared.global [%0], [%1], 16;"
                :
                : "r"(sonde_shared_address(stages + i % STAGES * blockDim.x + threadIdx.x)),
                  "l"(mine + i * blockDim.x)
                : "memory");
        asm volatile("cp.async.commit_group;\ncp.async.wait_group %0;" ::"n"(STAGES - 1)
                     : "memory");
        if (i >= STAGES - 1)
            sum += sum_of(stages[(i + 1) % STAGES * blockDim.x + threadIdx.x]);
    }
    sonde_tally(job, sum);
}
