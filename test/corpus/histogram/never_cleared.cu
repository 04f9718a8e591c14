// Wrong: it counts in shared memory that it has not cleared.
__global__ void histogram(const unsigned char *x, unsigned *bins, int n)
{
    __shared__ unsigned local[256];
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&local[x[i]], 1u);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}
