// Measures the rate of mma.sync with one dependent chain of products in each warp, so that it is the
// number of warps that fills the tensor cores. The whole launch is timed, and the checksum is the sum
// of the results (see tensor.cuh).
//
// The other probes are mma_registers.cu and mma_variants.cu. They have half as many warps, each with
// eight independent accumulators.
#include "mma_variants.cuh"

constexpr int TYPE = {{type}};
// A product adds 4 to an FP16 accumulator, which holds every whole number up to 2048.
constexpr int PRODUCTS_A_LAP = 512, UNROLL = 64;

// `zero` is a kernel argument, so the compiler cannot reuse the results of an earlier lap.
extern "C" __global__ void __launch_bounds__(512, 2) multiply(SondeJob job, u32 laps, u32 zero) {
    u32 a[8], b[8], results[4] = {};
#pragma unroll
    for (int i = 0; i < 8; i++) {
        a[i] = Tensor<TYPE>::fragment(job, false, i);
        b[i] = Tensor<TYPE>::fragment(job, true, i);
    }
    u64 total = 0;
    SondeTimer timer;
    timer.start();
#pragma unroll 1
    for (; laps; laps--) {
#pragma unroll 1
        for (int done = 0; done < PRODUCTS_A_LAP; done += UNROLL) {
#pragma unroll
            for (int i = 0; i < UNROLL; i++)
                product<TYPE>(results, a + i / 2 % 2 * 4, b + i % 2 * 4);
        }
        total += Tensor<TYPE>::sum(results);
#pragma unroll
        for (int i = 0; i < 4; i++)
            results[i] &= zero;
    }
    timer.stop();
    tally_products(job, timer, total);
}
