// Wrong: it adds to z, which nothing has cleared.
__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    z[i] += fmaf(a, x[i], y[i]);
}
