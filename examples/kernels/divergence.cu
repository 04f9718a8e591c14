// Each thread takes one of four paths. The slow kernel chooses by lane, so each warp runs all four.
// The fixed kernel chooses by warp, so each warp runs only one.
#include "common.cuh"

template <int PATH> __device__ __noinline__ float walk(float x, int steps) {
    float y = x + 1;
#pragma unroll 32
    for (int i = 0; i < steps; i++) {
        x = x * (0.5f + PATH / 16.0f) + PATH;
        y = y * (0.25f + PATH / 16.0f) + PATH;
    }
    return x + y;
}

__device__ void take_path(float *data, int path, int steps) {
    float &x = data[blockIdx.x * blockDim.x + threadIdx.x];
    x = path == 0   ? walk<1>(x, steps)
        : path == 1 ? walk<2>(x, steps)
        : path == 2 ? walk<3>(x, steps)
                    : walk<4>(x, steps);
}

__global__ void divergence_slow(float *data, int steps) { take_path(data, threadIdx.x % 4, steps); }
__global__ void divergence_fixed(float *data, int steps) {
    take_path(data, threadIdx.x / 32 % 4, steps);
}

void run_divergence() {
    Buffer<float> data(1 << 22);
    divergence_slow<<<(1 << 22) / 256, 256>>>(data, 1024);
    divergence_fixed<<<(1 << 22) / 256, 256>>>(data, 1024);
}
