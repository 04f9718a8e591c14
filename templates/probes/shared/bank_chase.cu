// Measures the number and the width of shared memory's banks from latency. One warp makes dependent
// loads: each loaded zero is added to the next address. A load takes longer the more lanes use one
// bank. sonde doubles the stride job.ways, and finds where the cycles for each load stop changing.
// The checksum counts the loads, and shows that all returned zero.
//
// The independent method is bank_flood.cu, which measures throughput instead.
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

// The kernel for the number of banks. The lanes lie job.ways banks apart, so all of them use one
// bank once job.ways reaches the number of banks.
extern "C" __global__ void across_banks(SondeJob job, u32 bank_bytes) {
    chase(job, threadIdx.x * job.ways * bank_bytes);
}

// The kernel for a bank's width. Four addresses would share a bank, but each is moved job.ways
// bytes further than the one before. They use four different banks once job.ways reaches the width.
extern "C" __global__ void within_banks(SondeJob job, u32) {
    chase(job, threadIdx.x % 4 * (FAR + job.ways));
}
