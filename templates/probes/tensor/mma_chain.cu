// Measures the latency of mma.sync. One warp repeats a matrix product into one accumulator, so each
// waits for the one before. The checksum is the number of products that the accumulator shows.
#include "mma.cuh"
#include "steps.cuh"

constexpr int TYPE = {{type}}, UNROLL = 64;

extern "C" __global__ void latency(SondeJob job) {
    u32 a[4], b[2], d[4] = {};
#pragma unroll
    for (int i = 0; i < 4; i++)
        a[i] = Tensor<TYPE>::fragment(job, false, i);
#pragma unroll
    for (int i = 0; i < 2; i++)
        b[i] = Tensor<TYPE>::fragment(job, true, i);
    SondeTimer timer = time_steps<UNROLL>(job, [&](u32) { mma<TYPE>(d, a, b); });
    // A product adds 1 to each of the four results for each element of two words.
    const u32 products = Tensor<TYPE>::sum(d) / (4 * 2 * 32 / Tensor<TYPE>::BITS);
    report_steps(job, timer, products - UNROLL - (u32)job.operations);
}
