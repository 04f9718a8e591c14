// Iterates a function on floats. With double constants, each step converts to double and back.
#include "common.cuh"

template <class Constant> __device__ void iterate(float *data, int steps) {
    float &kept = data[blockIdx.x * blockDim.x + threadIdx.x], x = kept;
#pragma unroll 32
    for (int i = 0; i < steps; i++)
        x = (x - x * x) * Constant(3.3) + Constant(0.01);
    kept = x;
}

__global__ void fp64_slow(float *data, int steps) { iterate<double>(data, steps); }
__global__ void fp64_fixed(float *data, int steps) { iterate<float>(data, steps); }

void run_fp64() {
    Buffer<float> data(1 << 22);
    fp64_slow<<<(1 << 22) / 256, 256>>>(data, 512);
    fp64_fixed<<<(1 << 22) / 256, 256>>>(data, 512);
}
