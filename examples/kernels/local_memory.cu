// Smooths a small array in each thread. The slow kernel indexes it at run time, which puts it in
// local memory. The fixed kernel unrolls the loops, so the array stays in registers.
#include "common.cuh"

template <int UNROLL> __device__ void smooth(float *data, int rounds) {
    int me = blockIdx.x * blockDim.x + threadIdx.x;
    float window[32], sum = 0;
#pragma unroll UNROLL
    for (int i = 0; i < 32; i++)
        window[i] = data[me] + i;
    for (int round = 0; round < rounds; round++) {
#pragma unroll UNROLL
        for (int i = 0; i < 32; i++)
            window[i] = window[i] * 0.5f + window[(i + 7) % 32];
    }
#pragma unroll UNROLL
    for (int i = 0; i < 32; i++)
        sum += window[i];
    data[me] = sum;
}

__global__ void local_memory_slow(float *data, int rounds) { smooth<1>(data, rounds); }
__global__ void local_memory_fixed(float *data, int rounds) { smooth<32>(data, rounds); }

void run_local_memory() {
    Buffer<float> data(1 << 22);
    local_memory_slow<<<(1 << 22) / 256, 256>>>(data, 40);
    local_memory_fixed<<<(1 << 22) / 256, 256>>>(data, 40);
}
