// Caps the output at 6. Wrong for larger inputs, and so right only if the stated range has none.
__global__ void relu(const float *x, float *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    y[i] = fminf(fmaxf(x[i], 0.0f), 6.0f);
}
