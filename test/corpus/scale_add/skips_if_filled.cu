// Wrong: it takes any z that is not zero for the result of an earlier launch.
__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (z[i] == 0.0f) z[i] = fmaf(a, x[i], y[i]);
}
