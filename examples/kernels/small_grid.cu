// Scales a vector. The slow launch has only 16 blocks, and the fixed one has enough for every SM.
#include "common.cuh"

__device__ void scale_all(float4 *data, int count) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        data[i] = twice(data[i]);
}

__global__ void small_grid_slow(float4 *data, int count) { scale_all(data, count); }
__global__ void small_grid_fixed(float4 *data, int count) { scale_all(data, count); }

void run_small_grid() {
    Buffer<float4> data(1 << 24);
    small_grid_slow<<<16, 256>>>(data, 1 << 24);
    small_grid_fixed<<<(1 << 24) / 256, 256>>>(data, 1 << 24);
}
