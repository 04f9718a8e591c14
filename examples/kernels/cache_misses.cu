// Computes 16 weighted sums of a large array. The slow kernel reads it from DRAM once for each sum.
#include "common.cuh"

template <int AT_ONCE> __device__ void weigh(const float4 *__restrict__ in, float *sums) {
    float own[AT_ONCE] = {};
#pragma unroll
    for (int i = 0; i < 16; i++) {
        float4 four = in[(blockIdx.x * 16 + i) * blockDim.x + threadIdx.x];
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++)
            own[j] += (four.x + four.y + four.z + four.w) * (i + j + blockIdx.y);
    }
#pragma unroll
    for (int j = 0; j < AT_ONCE; j++)
        sums[((j + blockIdx.y) * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x] = own[j];
}

__global__ void cache_misses_slow(const float4 *in, float *sums) { weigh<1>(in, sums); }
__global__ void cache_misses_fixed(const float4 *in, float *sums) { weigh<16>(in, sums); }

void run_cache_misses() {
    Buffer<float4> in(1 << 24);
    Buffer<float> sums(1 << 24);
    cache_misses_slow<<<dim3(4096, 16), 256>>>(in, sums);
    cache_misses_fixed<<<4096, 256>>>(in, sums);
}
