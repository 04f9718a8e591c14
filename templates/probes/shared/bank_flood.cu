// Many warps' independent loads from four addresses. Their rate falls with the most in any one bank.
#include "banks.cuh"

__device__ inline void flood(const SondeJob &job, u32 offset) {
    u32 address = clear_zeros(job) + offset;
    time_block(job, [&] {
        u32 sum = 0, loads = 0, each = (u32)job.operations / (blockDim.x / 32);
#pragma unroll 1
        for (; loads < each; loads += 32) {
#pragma unroll
            for (int i = 0; i < 32; i++)
                sum += load_byte(address);
        }
        return sum + (threadIdx.x % 32 ? 0 : loads);
    });
}

extern "C" __global__ void across_banks(SondeJob job, u32 bank_bytes) { flood(job, threadIdx.x % 4 * job.ways * bank_bytes); }

// Two of the four are moved by job.ways bytes, which takes them to another bank or does not.
extern "C" __global__ void within_banks(SondeJob job, u32) { flood(job, threadIdx.x % 4 * FAR + threadIdx.x % 2 * job.ways); }
