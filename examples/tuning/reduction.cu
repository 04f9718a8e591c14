// Adds n floats to *total. The grid has BLOCKS_PER_SM blocks for each SM, and strides through the
// input. In each trip a thread starts UNROLL loads of the type VECTOR. With STREAMING, the loads tell
// the caches that the data is read only once.
__device__ float sum_of(float x) { return x; }
__device__ float sum_of(float2 x) { return x.x + x.y; }
__device__ float sum_of(float4 x) { return (x.x + x.y) + (x.z + x.w); }

__device__ float load(const VECTOR *at) { return sum_of(STREAMING ? __ldcs(at) : *at); }

__device__ float sum_of_warp(float x) {
    for (int distance = 16; distance; distance /= 2) x += __shfl_down_sync(~0u, x, distance);
    return x;
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    reduction(const float *__restrict__ in, float *total, int n) {
    constexpr int WIDTH = sizeof(VECTOR) / sizeof(float);
    const VECTOR *vectors = (const VECTOR *)in;
    int count = n / WIDTH, stride = gridDim.x * BLOCK, first = blockIdx.x * BLOCK + threadIdx.x;
    float sums[UNROLL] = {}, sum = 0;
    int i = first;
    for (; i + (UNROLL - 1) * stride < count; i += UNROLL * stride)
#pragma unroll
        for (int j = 0; j < UNROLL; j++) sums[j] += load(vectors + i + j * stride);
    for (; i < count; i += stride) sum += load(vectors + i);
    if (count * WIDTH + first < n) sum += in[count * WIDTH + first];
    for (int j = 0; j < UNROLL; j++) sum += sums[j];

    __shared__ float warp_sums[BLOCK / 32];
    sum = sum_of_warp(sum);
    if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    sum = sum_of_warp(threadIdx.x < BLOCK / 32 ? warp_sums[threadIdx.x] : 0);
    if (threadIdx.x == 0) atomicAdd(total, sum);
}
