// A fixed grid strides over the data, and the parameters come in another order.
__global__ void strided(int n, float a, float *__restrict__ z, const float *__restrict__ x, const float *__restrict__ y)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        z[i] = fmaf(a, x[i], y[i]);
}
