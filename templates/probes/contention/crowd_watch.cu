// One warp on each scheduler of each SM repeats a short job that wants every issue slot. Alone, each
// repeat takes the same cycles. Any warp of another process that lives there makes some take more.
#include "fma.cuh"
#include "watch.cuh"

constexpr u64 SLOWEST = 5 * BURST / 2; // cycles: no chip needs more alone, so a steady rival shows

extern "C" __global__ void watch(SondeJob job, float one) {
    Counters<8> counters(0);
    u64 quickest = SLOWEST, spent = 0, began = sonde_ns(), now = began;
    u32 jobs = 0, counted = 0;
#pragma unroll 1
    while (now - began < job.operations) {
        u64 before = now, cycles = sonde_cycles();
        counters.burst(one);
        cycles = sonde_cycles() - cycles;
        now = sonde_ns();
        // The first jobs fetch the code, and a time slice is gap_watch's business.
        if (++jobs > 4 && now - before < GAP_NS) {
            quickest = min(quickest, cycles);
            spent += cycles;
            counted++;
        }
    }
    u32 missing = counters.total() - jobs * BURST;
    if (threadIdx.x == 0 || missing) {
        atomicMax(&job.records[0].value, counted ? 1000 * spent / (quickest * counted) : 1000);
        atomicAdd(&job.records[0].proof, job.seed + missing);
    }
}
