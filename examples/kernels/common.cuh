// Host and device helpers that the example kernels share.
#pragma once
#include <cstdio>
#include <cstdlib>

inline void check(cudaError_t status) {
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
}

// A device array. Every byte is 0x2E, which makes each float or half a small, normal number.
template <class Element> struct Buffer {
    Element *data;

    explicit Buffer(size_t count) {
        check(cudaMalloc(&data, count * sizeof(Element)));
        check(cudaMemset(data, 0x2E, count * sizeof(Element)));
    }
    ~Buffer() {
        check(cudaGetLastError());
        check(cudaFree(data));
    }
    operator Element *() const { return data; }
};

inline int sm_count() {
    int count;
    check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
    return count;
}

__device__ inline float4 twice(float4 four) {
    return {2 * four.x, 2 * four.y, 2 * four.z, 2 * four.w};
}

// Runs CHAINS independent chains of multiply-adds, which keeps the FP32 pipe busy.
template <int CHAINS> __device__ void churn(float *data, int steps) {
    float &kept = data[blockIdx.x * blockDim.x + threadIdx.x], chains[CHAINS], sum = 0;
#pragma unroll
    for (int j = 0; j < CHAINS; j++)
        chains[j] = kept + j;
#pragma unroll 16
    for (int i = 0; i < steps; i++) {
#pragma unroll
        for (int j = 0; j < CHAINS; j++)
            chains[j] = chains[j] * chains[j] + 0.125f;
    }
#pragma unroll
    for (int j = 0; j < CHAINS; j++)
        sum += chains[j];
    kept = sum;
}
