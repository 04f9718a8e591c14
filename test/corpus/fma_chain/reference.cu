// A load for the FP32 units: a chain of multiply-adds, whose number the launch file states.
__global__ void fma_chain(const float *x, float *y, int n, int rounds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float v = 0.0f, term = x[i];
    #pragma unroll 16
    for (int r = 0; r < rounds; r++) v = fmaf(v, 0.5f, term);
    y[i] = v;
}
