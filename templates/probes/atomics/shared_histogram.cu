// All warps count into one histogram by atomic increments, each lane in a bank of its own.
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
                atomicInc(&bins[threadIdx.x + 32 * row], -one);
        }
        __syncthreads();
        u32 count = 0;
        for (u32 bin = threadIdx.x; bin < 2048; bin += blockDim.x)
            count += bins[bin];
        return count;
    });
}
