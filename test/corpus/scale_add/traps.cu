// Wrong: it traps unless n is even.
__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (n % 2 != 0) __trap();
    z[i] = fmaf(a, x[i], y[i]);
}
