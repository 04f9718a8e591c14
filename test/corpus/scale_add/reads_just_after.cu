// Wrong: it loads the next element of x early, even after the last. The value is unused, so z is right.
__device__ float touch(const volatile float *p)
{
    return *p;
}

__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    touch(x + i + 1);
    z[i] = fmaf(a, x[i], y[i]);
}
