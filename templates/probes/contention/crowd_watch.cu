// Detects another process that runs on the SMs at the same time as sonde, as it can under MPS. One
// warp on each scheduler of each SM repeats a burst of multiply-adds that needs every issue slot.
// Alone, every burst takes the same number of cycles. Any warp of another process on that scheduler
// makes some bursts take longer.
//
// The value is the mean burst over the quickest, in thousandths, on the SM where that is largest.
// The checksum is the seed once for each block, plus any multiply-adds that are missing.
#include "fma.cuh"
#include "watch.cuh"

// No GPU needs more cycles than this for an uncontended burst. The quickest burst is capped at it,
// so that a process which slows every burst alike is detected too. Turing and the A100
// need two cycles for each multiply-add, and more where the loop outgrows an instruction cache.
constexpr u64 SLOWEST = __CUDA_ARCH__ <= 800 ? 4 * BURST : 5 * BURST / 2;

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
        // The first four bursts are left out because they fetch the code. So is a burst that was
        // preempted, since gap_watch.cu detects time slicing.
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
