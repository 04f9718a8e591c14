// Detects another process that takes time slices of the GPU. One thread repeats a short chain of
// integer multiply-adds, and notes the cycles of the quickest repeat. That figure times the number
// of repeats is the time that the kernel really had. The value is that time as a fraction of the
// elapsed cycles, in thousandths. The checksum shows that every multiply-add ran.
//
// The independent method is gap_watch.cu, which takes its value from gaps in the nanosecond timer.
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
        // At the slowest clocks, the chain itself can take as long as GAP_NS.
        gap = took > 3 * GAP_NS;
        any_gap |= gap;
    } while (!watch_is_over(job, elapsed, any_gap, gap));
    timer.stop();
    timer.report(job, 0);
    job.records[0].value = 1 + 999 * quickest * jobs / timer.cycles;
    job.records[0].proof = job.seed + job.operations + (count - jobs * STEPS);
}
