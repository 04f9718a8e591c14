// Does rounds of work, with a barrier between them. In the slow kernel, one warp does a round for
// the whole block while the other warps wait.
#include "common.cuh"

__device__ float refine(float x, int steps) {
#pragma unroll 32
    for (int i = 0; i < steps; i++)
        x = x * 0.999f + 0.5f;
    return x;
}

template <bool ALONE> __device__ void in_rounds(float *data, int rounds, int steps) {
    __shared__ float values[1024];
    values[threadIdx.x] = data[blockIdx.x * 1024 + threadIdx.x];
    for (int round = 0; round < rounds; round++) {
        __syncthreads();
        for (int i = threadIdx.x; (!ALONE || threadIdx.x < 32) && i < 1024; i += ALONE ? 32 : 1024)
            values[i] = refine(values[i], steps);
    }
    __syncthreads();
    data[blockIdx.x * 1024 + threadIdx.x] = values[threadIdx.x];
}

__global__ void barrier_slow(float *data, int rounds, int steps) {
    in_rounds<true>(data, rounds, steps);
}
__global__ void barrier_fixed(float *data, int rounds, int steps) {
    in_rounds<false>(data, rounds, steps);
}

void run_barrier() {
    Buffer<float> data(4096 * 1024);
    barrier_slow<<<4096, 1024>>>(data, 4, 256);
    barrier_fixed<<<4096, 1024>>>(data, 4, 256);
}
