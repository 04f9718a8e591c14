// Counts how often each value from 0 to 255 occurs, with one atomic for each element.
__global__ void histogram(const int *x, unsigned *bins, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(&bins[x[i]], 1);
}
