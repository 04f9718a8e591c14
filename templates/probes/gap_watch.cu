// Reads the timer without pause. Where two readings lie far apart, another process had the GPU.
#include "sonde.cuh"

constexpr u64 GAP_NS = 50000; // well over the coarsest timer's tick

extern "C" __global__ void watch(SondeJob job) {
    SondeTimer timer;
    timer.start();
    u64 last = timer.begin_ns, kept = 0, lost = 0;
    while (last - timer.begin_ns < job.operations) {
        u64 now = sonde_ns();
        (now - last > GAP_NS ? lost : kept) += now - last;
        last = now;
    }
    timer.stop();
    timer.report(job, 0);
    job.records[0].value = 1 + 999 * kept / (kept + lost);
    job.records[0].proof = job.seed + min(kept + lost, job.operations);
}
