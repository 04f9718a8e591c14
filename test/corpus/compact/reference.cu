// Gathers the positive elements of x, in whatever order the atomics give.
__global__ void compact(const float *x, float *kept, unsigned *count, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (x[i] > 0.0f) kept[atomicAdd(count, 1u)] = x[i];
}
