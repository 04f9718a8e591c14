// Sums an array. The slow kernel adds every element to one address with an atomic. The fixed one
// first sums within each warp, and then issues one atomic per warp.
#include "common.cuh"

__global__ void atomics_slow(const float *in, float *total) {
    atomicAdd(total, in[blockIdx.x * blockDim.x + threadIdx.x]);
}

__global__ void atomics_fixed(const float4 *__restrict__ in, float *total) {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < 16; i++) {
        float4 four = in[(blockIdx.x * 16 + i) * blockDim.x + threadIdx.x];
        sum += four.x + four.y + four.z + four.w;
    }
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_xor_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, sum);
}

void run_atomics() {
    Buffer<float> in(1 << 25), total(1);
    atomics_slow<<<(1 << 25) / 256, 256>>>(in, total);
    atomics_fixed<<<(1 << 25) / 256 / 64, 256>>>((float4 *)in.data, total);
}
