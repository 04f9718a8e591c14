// Every thread adds to four words of its own, and nothing waits for a result.
#include "chain.cuh"

extern "C" __global__ void load(SondeJob job, u32 one) {
    __shared__ u32 words[4][1024];
    for (int row = 0; row < 4; row++)
        words[row][threadIdx.x] = 0;
    time_block(job, [&] {
#pragma unroll 1
        for (u32 left = (u32)job.operations / blockDim.x / 64; left; left--) {
#pragma unroll
            for (int i = 0; i < 64; i++)
                atomicAdd(&words[i % 4][threadIdx.x], one);
        }
        return words[0][threadIdx.x] + words[1][threadIdx.x] + words[2][threadIdx.x] + words[3][threadIdx.x];
    });
}
