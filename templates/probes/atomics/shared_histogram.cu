// Measures how many shared-memory atomics one SM completes in a cycle. All 32 warps of a block
// count into one histogram with atomic increments, each lane in a bank of its own. The block is
// timed with the cycle counter, and the checksum is the sum of the bins.
//
// The independent method is shared_adds.cu, which uses adds on words that no two threads share.
#include "chain.cuh"

extern "C" __global__ void load(SondeJob job, u32 one) {
    __shared__ u32 bins[2048];
    for (u32 bin = threadIdx.x; bin < 2048; bin += blockDim.x)
        bins[bin] = 0;
    time_block(job, [&] {
#pragma unroll 1
        for (u32 left = (u32)job.operations / blockDim.x / 32; left; left--) {
#pragma unroll
            for (int row = 0; row < 32; row++)
                // The bound at which the count wraps is the largest u32, so it never does.
                atomicInc(&bins[threadIdx.x + 32 * row], -one);
        }
        __syncthreads();
        u32 count = 0;
        // Unrolling would add a division in floats on Blackwell, which sonde cannot follow.
#pragma unroll 1
        for (u32 bin = threadIdx.x; bin < 2048; bin += blockDim.x)
            count += bins[bin];
        return count;
    });
}
