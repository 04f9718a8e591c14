// One warp takes a row, and finds its maximum and its sum in a single pass.
__device__ float warp_sum(float v)
{
    for (int d = 16; d > 0; d /= 2) v += __shfl_xor_sync(0xffffffffu, v, d);
    return v;
}

__global__ void softmax(const float *x, float *y, int cols)
{
    x += (size_t)blockIdx.x * cols;
    y += (size_t)blockIdx.x * cols;
    float top = -3.402823466e38f, sum = 0.0f;
    for (int c = threadIdx.x; c < cols; c += blockDim.x) {
        float next = fmaxf(top, x[c]);
        sum = sum * expf(top - next) + expf(x[c] - next);
        top = next;
    }
    float row_top = top;
    for (int d = 16; d > 0; d /= 2) row_top = fmaxf(row_top, __shfl_xor_sync(0xffffffffu, row_top, d));
    float scale = 1.0f / warp_sum(sum * expf(top - row_top));
    for (int c = threadIdx.x; c < cols; c += blockDim.x) y[c] = expf(x[c] - row_top) * scale;
}
