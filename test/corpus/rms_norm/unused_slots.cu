// Wrong: eight warps fill eight slots, but all 32 are added up. It passes wherever the other 24 happen to be
// zero.
__device__ float warp_sum(float v)
{
    for (int d = 16; d > 0; d /= 2) v += __shfl_xor_sync(0xffffffffu, v, d);
    return v;
}

__global__ void rms_norm(const float *x, float *y, int cols)
{
    __shared__ float part[32];
    x += (size_t)blockIdx.x * cols;
    y += (size_t)blockIdx.x * cols;
    float sum = 0.0f;
    for (int c = threadIdx.x; c < cols; c += blockDim.x) sum += x[c] * x[c];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = sum;
    __syncthreads();
    float scale = rsqrtf(warp_sum(part[threadIdx.x % 32]) / cols + 1e-6f);
    for (int c = threadIdx.x; c < cols; c += blockDim.x) y[c] = x[c] * scale;
}
