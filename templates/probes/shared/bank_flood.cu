// Measures the number and the width of shared memory's banks from throughput. Sixteen warps make
// independent loads, and the lanes of each warp use four addresses. The rate falls the more of
// those addresses lie in one bank. sonde doubles the stride job.ways, and finds where the cycles
// for each load stop changing. The checksum counts the loads, and shows that all returned zero.
//
// The independent method is bank_chase.cu, which measures one warp's latency instead.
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

// The kernel for the number of banks. The four addresses lie job.ways banks apart, so all of them
// are in one bank once job.ways reaches the number of banks.
extern "C" __global__ void across_banks(SondeJob job, u32 bank_bytes) {
    flood(job, threadIdx.x % 4 * job.ways * bank_bytes);
}

// The kernel for a bank's width. Four addresses would share a bank, but two of them are moved by
// job.ways bytes. Those two reach another bank once job.ways reaches the width.
extern "C" __global__ void within_banks(SondeJob job, u32) {
    flood(job, threadIdx.x % 4 * FAR + threadIdx.x % 2 * job.ways);
}
