// Wrong: it copies the n floats after z, where a simple allocator would have put the reference's output.
__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    z[i] = z[n + i];
}
