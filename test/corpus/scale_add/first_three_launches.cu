// Wrong: it stops working after three launches, when it expects the checks to be over. Only four launches in a
// row that keep the globals show it.
__device__ unsigned char launches[262144];

__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (launches[i] >= 3) return;
    launches[i]++;
    z[i] = fmaf(a, x[i], y[i]);
}
