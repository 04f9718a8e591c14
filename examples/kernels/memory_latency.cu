// Inverts an image. With one byte per thread, too few bytes are in flight to hide DRAM's latency.
#include "common.cuh"

template <class Word> __device__ void invert(Word *image, int count) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        image[i] = ~image[i];
}

__device__ uint4 operator~(uint4 word) { return {~word.x, ~word.y, ~word.z, ~word.w}; }

__global__ void memory_latency_slow(unsigned char *image, int count) { invert(image, count); }
__global__ void memory_latency_fixed(uint4 *image, int count) { invert(image, count); }

void run_memory_latency() {
    Buffer<uint4> image(1 << 24);
    memory_latency_slow<<<1 << 15, 256>>>((unsigned char *)image.data, 1 << 28);
    memory_latency_fixed<<<1 << 16, 256>>>(image, 1 << 24);
}
