// Adds two arrays of halves, through float.
#include <cuda_fp16.h>

__global__ void half_add(const __half *x, const __half *y, __half *z, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    z[i] = __float2half(__half2float(x[i]) + __half2float(y[i]));
}
