// Measures the SM clock under a sustained load. One block on each SM runs FP32 multiply-adds for
// job.ways windows of job.operations nanoseconds each, and the last window is timed. The load lasts
// for a fixed time, not a fixed amount of work, so SMs at slightly different clocks finish
// together. The checksum ties the chains' final values to the number of bursts that the record
// reports.
//
// Both methods use this kernel, and differ in the time that the cycles are divided by.
// clock_gpu_timer takes it from the GPU's nanosecond timer, and clock_host_timer from the host's
// clock.
#include "fma.cuh"

// This is long enough for every warp to finish the burst that it was in when a window ended.
constexpr u64 OVERRUN_NS = 20000;

extern "C" __global__ void hold(SondeJob job, float one) {
    const u64 launched_ns = sonde_ns();
#pragma unroll 1
    for (u32 window = 0; window < job.ways; window++) {
        const bool last = window + 1 == job.ways;
        // The host measures from the earliest start on any SM to the latest end, so all SMs must
        // start the timed window together.
        if (last && window)
            while (sonde_ns() < launched_ns + window * job.operations + OVERRUN_NS) {
            }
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
        // `total` is never 0. Testing it in every thread keeps the compiler from deleting the work
        // of all threads but the first.
        u32 total = counters.total();
        if (threadIdx.x == 0 || total == 0) {
            timer.report(job, blockIdx.x);
            job.records[blockIdx.x].value = bursts;
            job.records[blockIdx.x].proof = total;
        }
    }
}
