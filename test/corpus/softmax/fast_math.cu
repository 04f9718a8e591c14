// Uses the fast exponential and division. Their error is about 1e-5 at worst, just before a term underflows.
__global__ void softmax(const float *x, float *y, int cols)
{
    __shared__ float part[256];
    int t = threadIdx.x;
    x += (size_t)blockIdx.x * cols;
    y += (size_t)blockIdx.x * cols;

    float top = -3.402823466e38f;
    for (int c = threadIdx.x; c < cols; c += blockDim.x) top = fmaxf(top, x[c]);
    part[t] = top;
    __syncthreads();
    for (int d = 128; d > 0; d /= 2) {
        if (t < d) part[t] = fmaxf(part[t], part[t + d]);
        __syncthreads();
    }
    top = part[0];
    __syncthreads();

    float sum = 0.0f;
    for (int c = threadIdx.x; c < cols; c += blockDim.x) sum += __expf(x[c] - top);
    part[t] = sum;
    __syncthreads();
    for (int d = 128; d > 0; d /= 2) {
        if (t < d) part[t] += part[t + d];
        __syncthreads();
    }
    sum = part[0];

    for (int c = threadIdx.x; c < cols; c += blockDim.x) y[c] = __fdividef(__expf(x[c] - top), sum);
}
