// Sums a vector. Each block adds its elements in pairs, and then adds its sum to the total.
__global__ void reduction(const float *x, float *total, int n) {
    __shared__ float partial[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    partial[threadIdx.x] = i < n ? x[i] : 0;
    for (int stride = 1; stride < blockDim.x; stride *= 2) {
        __syncthreads();
        if (threadIdx.x % (2 * stride) == 0)
            partial[threadIdx.x] += partial[threadIdx.x + stride];
    }
    if (threadIdx.x == 0)
        atomicAdd(total, partial[0]);
}
