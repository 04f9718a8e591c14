// Measures the latency of mma.sync, as the time that each further product adds to a burst of
// dependent ones (see bursts.cuh). Between two bursts the accumulator passes through another
// unit, so each burst finds the tensor core idle. The checksum is the number of products that the
// accumulator shows.
//
// The other probes are mma_chain.cu and mma_fp64.cu, which divide one unbroken chain by its length.
#include "bursts.cuh"
#include "mma_chain.cuh"
#include "mma_fp64.cuh"

// `zero` is a kernel argument, so the compiler cannot drop the work between bursts.
template <int TYPE>
__device__ inline void time_products(const SondeJob &job, u32 bursts, u32 length, u32 zero) {
    ProductChain<TYPE> chain(job);
    SondeTimer timer = time_bursts(
        job, bursts, length, [&] { chain.step(); }, [&](u32) { chain.d[0] ^= zero; });
    report_steps(job, timer, chain.count() - (BURSTS_A_PASS + bursts) * length);
}

// Each type has a kernel of its own, and no parameter is rendered, so all share one compilation.
extern "C" __global__ void fp16(SondeJob job, u32 bursts, u32 length, u32 zero) {
    time_products<0>(job, bursts, length, zero);
}

extern "C" __global__ void bf16(SondeJob job, u32 bursts, u32 length, u32 zero) {
    time_products<1>(job, bursts, length, zero);
}

extern "C" __global__ void tf32(SondeJob job, u32 bursts, u32 length, u32 zero) {
    time_products<2>(job, bursts, length, zero);
}

extern "C" __global__ void int8(SondeJob job, u32 bursts, u32 length, u32 zero) {
    time_products<3>(job, bursts, length, zero);
}

extern "C" __global__ void fp64(SondeJob job, u32 bursts, u32 length, u32 zero) {
    const double one = zero + 1;
    double d[2] = {};
    SondeTimer timer = time_bursts(
        job, bursts, length, [&] { small_product(d, one, one); },
        [&](u32) {
            d[0] *= one;
            d[1] *= one;
        });
    // A product adds 4 to each of the two results, which takes 16 operations.
    report_steps(job, timer, (u32)(operations_in(d) / 16) - (BURSTS_A_PASS + bursts) * length);
}
