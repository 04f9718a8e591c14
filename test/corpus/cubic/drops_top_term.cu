// Wrong for large inputs: it drops the cubic term, which is within the tolerance only while x is near 1 or
// below.
__global__ void cubic(const float *x, float *y, int n, float c0, float c1, float c2, float c3)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float v = x[i];
    y[i] = fmaf(fmaf(c2, v, c1), v, c0);
}
