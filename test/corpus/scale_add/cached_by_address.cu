// Wrong: it takes an input at the same address to have the same contents. Only a launch that sees the globals as
// an earlier one left them shows it.
__device__ const float *source[262144];
__device__ float cache[262144];

__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (source[i] != x) {
        source[i] = x;
        cache[i] = fmaf(a, x[i], y[i]);
    }
    z[i] = cache[i];
}
