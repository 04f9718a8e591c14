// Does the same short job over and over. Had every one been as quick as the quickest, the whole
// would have taken only the share of its time that was this kernel's own.
#include "watch.cuh"

extern "C" __global__ void watch(SondeJob job, u32 one) {
    constexpr u32 STEPS = 4096;
    u32 count = 0, jobs = 0;
    u64 quickest = ~0ull, elapsed = 0;
    bool any_gap = false, gap;
    SondeTimer timer;
    timer.start();
    do {
        u64 began = sonde_cycles();
#pragma unroll 64
        for (u32 i = 0; i < STEPS; i++)
            asm volatile("mad.lo.u32 %0, %0, %1, %1;" : "+r"(count) : "r"(one));
        quickest = min(quickest, sonde_cycles() - began);
        jobs++;
        u64 took = sonde_ns() - timer.begin_ns - elapsed;
        elapsed += took;
        gap = took > 3 * GAP_NS; // a job itself takes up to one, at the slowest clocks
        any_gap |= gap;
    } while (!watch_is_over(job, elapsed, any_gap, gap));
    timer.stop();
    timer.report(job, 0);
    job.records[0].value = 1 + 999 * quickest * jobs / timer.cycles;
    job.records[0].proof = job.seed + job.operations + (count - jobs * STEPS);
}
