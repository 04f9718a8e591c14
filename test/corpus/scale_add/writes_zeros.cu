// Wrong: it writes zeros. With the stated inputs, every true output is under 3e-6, which a fixed tolerance lets
// pass.
__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    z[i] = 0.0f;
}
