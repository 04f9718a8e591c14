// A shift rounds negative numbers down.
__global__ void halve(const int *x, int *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] >> 1;
}
