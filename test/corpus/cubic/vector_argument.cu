// Takes the coefficients as one float4.
__global__ void cubic(const float *x, float *y, int n, float4 c)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float v = x[i];
    y[i] = fmaf(fmaf(fmaf(c.w, v, c.z), v, c.y), v, c.x);
}
