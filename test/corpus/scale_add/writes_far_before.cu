// Wrong: z is right, but one more float is written 12 MB before its start.
__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    z[i] = fmaf(a, x[i], y[i]);
    if (i == 0) z[-3000000] = 0.0f;
}
