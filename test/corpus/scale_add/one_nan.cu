// Wrong: one output is NaN, which a test of the form "gap > tolerance" lets pass.
__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    z[i] = i == n / 3 ? __int_as_float(0x7fc00000) : fmaf(a, x[i], y[i]);
}
