// Measures how many shared-memory atomics one SM completes in a cycle. Each of 1024 threads adds 1
// to four words of its own in turn. Nothing waits for a result, and no two lanes use one bank. The
// block is timed with the cycle counter, and the checksum is the sum of the words.
//
// The independent method is shared_histogram.cu, which uses increments on words that warps share.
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
        return words[0][threadIdx.x] + words[1][threadIdx.x] + words[2][threadIdx.x] +
               words[3][threadIdx.x];
    });
}
