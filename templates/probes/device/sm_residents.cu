// Counts the SMs that this process can use, without reading an SM id as sm_ids.cu does. A block of
// 1024 threads with more than 32 registers each takes over half of an SM's register file, so an SM
// holds only one. Each block adds itself to a global counter, waits, and subtracts itself. The
// counter's highest value is the number of SMs. The checksum is the seed once for each block.
#include "sonde.cuh"

// Each thread keeps this many values in registers during the wait.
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

    // The sum starts from a value that is loaded after the wait. Otherwise the compiler could
    // combine the ballast before the wait, and free its registers.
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
