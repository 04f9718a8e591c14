// Measures the latency of a load from pinned host memory. One thread chases a ring of 61 lines with
// loads that no cache of the GPU may serve. The checksum is the line on which it ends.
//
// The chain is short, because a host's latency can rise by a fifth after a millisecond of chasing.
// Repeats from before and after that rise would not agree.
//
// One method loads whole addresses, and the other 32-bit offsets.
#include "steps.cuh"

constexpr bool LOADS_OFFSETS = {{offsets}};
constexpr u32 LINES = 61, BYTES_APART = 4224, UNROLL = 16;

extern "C" __global__ void link_lines(SondeJob, char *ring) {
    const u32 next = (threadIdx.x + 1) % LINES * BYTES_APART;
    *(u64 *)(ring + threadIdx.x * BYTES_APART) = LOADS_OFFSETS ? next : (u64)(ring + next);
}

extern "C" __global__ void chase(SondeJob job, const char *ring) {
    const char *at = ring;
    SondeTimer timer = time_steps<UNROLL>(job, [&](u32) {
        if (LOADS_OFFSETS) {
            u32 offset;
            asm volatile("ld.volatile.global.u32 %0, [%1];" : "=r"(offset) : "l"(at));
            at = ring + offset;
        } else {
            asm volatile("ld.volatile.global.u64 %0, [%0];" : "+l"(at));
        }
    });
    report_steps(job, timer, (u32)(at - ring) / BYTES_APART - (UNROLL + job.operations) % LINES);
}
