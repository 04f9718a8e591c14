// Reads no SM id. A block of 1024 threads that keeps over 32 registers alive takes more than half
// an SM's register file, so the most blocks ever present at once is the number of SMs.
#include "sonde.cuh"

constexpr int BALLAST = 40;

extern "C" __global__ void __launch_bounds__(1024, 1)
    reside(SondeJob job, u32 *present, const volatile u32 *zeros, u32 linger_ns) {
    u32 ballast[BALLAST];
#pragma unroll
    for (int i = 0; i < BALLAST; i++)
        ballast[i] = zeros[i];
    if (threadIdx.x == 0)
        atomicMax(&job.records[0].value, (u64)atomicAdd(present, 1) + 1);
    for (u64 began = sonde_ns(); sonde_ns() - began < linger_ns;) {
    }
    __syncthreads();

    // Starting from a fresh load keeps the compiler from folding the ballast before the wait.
    u32 zero = zeros[BALLAST];
#pragma unroll
    for (int i = 0; i < BALLAST; i++)
        zero = zero * zero + ballast[i];
    if (threadIdx.x == zero) {
        atomicAdd(&job.records[0].proof, job.seed);
        atomicSub(present, 1);
        __threadfence();
    }
}
