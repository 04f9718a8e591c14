// Wrong unless n is a multiple of 4: each thread takes four elements, and none takes the rest.
__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int first = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
    if (first + 4 > n) return;
    for (int i = first; i < first + 4; i++) z[i] = fmaf(a, x[i], y[i]);
}
