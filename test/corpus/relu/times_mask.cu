// Multiplies by a mask. Negative inputs give -0, which equals the reference's 0.
__global__ void relu(const float *x, float *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    y[i] = x[i] * (x[i] > 0.0f ? 1.0f : 0.0f);
}
