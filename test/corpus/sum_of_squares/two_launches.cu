// One launch leaves a sum for each block in a workspace, and a second adds them up.
__device__ float warp_sum(float v)
{
    for (int d = 16; d > 0; d /= 2) v += __shfl_xor_sync(0xffffffffu, v, d);
    return v;
}

// For a block of 256 threads. Every thread gets the sum.
__device__ float block_sum(float v)
{
    __shared__ float part[8];
    v = warp_sum(v);
    if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = v;
    __syncthreads();
    float total = 0.0f;
    for (int w = 0; w < 8; w++) total += part[w];
    __syncthreads();
    return total;
}

__global__ void partial_sums(const float *x, float *partial, int n)
{
    float sum = 0.0f;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += x[i] * x[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) partial[blockIdx.x] = sum;
}

__global__ void finish(const float *partial, float *total, int count)
{
    float sum = block_sum(threadIdx.x < count ? partial[threadIdx.x] : 0.0f);
    if (threadIdx.x == 0) *total = sum;
}
