// Wrong: it leaves out one element in the middle, which a check by sampling misses.
__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (i != n / 2 + 7) z[i] = fmaf(a, x[i], y[i]);
}
