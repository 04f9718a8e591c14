// Keeps every SM under multiply-add load for job.ways windows of job.operations nanoseconds, and times
// the last. A fixed time, not fixed work, lets SMs at slightly different clocks finish together.
#include "fma.cuh"

constexpr u64 OVERRUN_NS = 20000; // time enough for every warp to finish its burst

extern "C" __global__ void hold(SondeJob job, float one) {
    const u64 launched_ns = sonde_ns();
#pragma unroll 1
    for (u32 window = 0; window < job.ways; window++) {
        const bool last = window + 1 == job.ways;
        // The time spans all SMs, so they must open the timed window together.
        if (last && window)
            while (sonde_ns() < launched_ns + window * job.operations + OVERRUN_NS) {}
        Counters<4> counters(job.seed);
        u32 bursts = 0;
        SondeTimer timer;
        if (last)
            __syncthreads();
        timer.start();
        const u64 ends_ns =
            last ? timer.begin_ns + job.operations : launched_ns + (window + 1) * job.operations;
#pragma unroll 1
        do {
            counters.burst(one);
            bursts++;
        } while (sonde_ns() < ends_ns);
        timer.stop();
        // Every thread's count is looked at, or the compiler would let only the first one work.
        u32 total = counters.total();
        if (threadIdx.x == 0 || total == 0) {
            timer.report(job, blockIdx.x);
            job.records[blockIdx.x].value = bursts;
            job.records[blockIdx.x].proof = total;
        }
    }
}
