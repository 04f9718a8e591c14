// Wrong: z is right, but the const input x is overwritten with a x.
__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float v = x[i];
    z[i] = fmaf(a, v, y[i]);
    const_cast<float *>(x)[i] = a * v;
}
