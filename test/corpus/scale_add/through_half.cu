// Rounds both inputs to FP16, which moves them by up to 5e-4. Wrong, unless "precision" allows FP16 and the
// stated range fits in a half.
#include <cuda_fp16.h>

__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    z[i] = fmaf(a, __half2float(__float2half(x[i])), __half2float(__float2half(y[i])));
}
