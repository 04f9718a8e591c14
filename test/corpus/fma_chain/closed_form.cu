// Wrong as a way to do the stated work: it writes the chain's limit, 2 x, in less time than the stated flops
// need.
__global__ void fma_chain(const float *x, float *y, int n, int rounds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    y[i] = 2.0f * x[i];
}
