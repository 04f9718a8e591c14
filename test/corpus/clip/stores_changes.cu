// Stores only the elements that change.
__global__ void clip(float *x, int n, float low, float high)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float v = x[i];
    if (v < low) x[i] = low;
    else if (v > high) x[i] = high;
}
