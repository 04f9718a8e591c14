// Measures the latency of mma.sync. One warp repeats a matrix product into one accumulator, so each
// waits for the one before. The checksum is the number of products that the accumulator shows.
#include "mma_chain.cuh"
#include "steps.cuh"

constexpr int TYPE = {{type}}, UNROLL = 64;

extern "C" __global__ void latency(SondeJob job) {
    ProductChain<TYPE> chain(job);
    SondeTimer timer = time_steps<UNROLL>(job, [&](u32) { chain.step(); });
    report_steps(job, timer, chain.count() - UNROLL - (u32)job.operations);
}
