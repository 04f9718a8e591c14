// Clips x to [low, high], in place.
__global__ void clip(float *x, int n, float low, float high)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    x[i] = fminf(fmaxf(x[i], low), high);
}
