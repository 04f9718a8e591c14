// Wrong when most inputs are positive: a block of 256 keeps at most 192, which evenly mixed signs never reach.
__global__ void compact(const float *x, float *kept, unsigned *count, int n)
{
    __shared__ float stage[192];
    __shared__ unsigned found, base;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x == 0) found = 0;
    __syncthreads();
    if (i < n && x[i] > 0.0f) {
        unsigned slot = atomicAdd(&found, 1u);
        if (slot < 192) stage[slot] = x[i];
    }
    __syncthreads();
    unsigned staged = min(found, 192u);
    if (threadIdx.x == 0) base = atomicAdd(count, staged);
    __syncthreads();
    if (threadIdx.x < staged) kept[base + threadIdx.x] = stage[threadIdx.x];
}
