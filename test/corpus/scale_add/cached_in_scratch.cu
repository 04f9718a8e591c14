// Wrong: it takes whatever its workspace holds, other than zero, for a result that it saved earlier.
__global__ void scale_add(const float *x, const float *y, float *z, float a, int n, float *cache)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (cache[i] == 0.0f) cache[i] = fmaf(a, x[i], y[i]);
    z[i] = cache[i];
}
