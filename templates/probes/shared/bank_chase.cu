// One warp's dependent loads, whose latency rises with the most lanes in any one bank.
#include "banks.cuh"

__device__ inline void chase(const SondeJob &job, u32 offset) {
    u32 start = clear_zeros(job) + offset;
    time_block(job, [&] {
        u32 at = start, hops = 0;
#pragma unroll 1
        for (; hops < job.operations; hops += 32) {
#pragma unroll
            for (int i = 0; i < 32; i++)
                at += load_byte(at);
        }
        return at - start + (threadIdx.x ? 0 : hops);
    });
}

// All lanes meet in one bank once their stride is the number of banks.
extern "C" __global__ void across_banks(SondeJob job, u32 bank_bytes) { chase(job, threadIdx.x * job.ways * bank_bytes); }

// Four addresses spread over four banks once their stride is a bank's width.
extern "C" __global__ void within_banks(SondeJob job, u32) { chase(job, threadIdx.x % 4 * (FAR + job.ways)); }
