// Wrong: threads increment the same bin at once, and lose counts.
__global__ void histogram(const unsigned char *x, unsigned *bins, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        bins[x[i]]++;
}
