// Four blocks share each tile's depth, and add their sums to an output that starts at zero.
__global__ void matmul(const float *a, const float *b, float *c, int m, int n, int k)
{
    int row = blockIdx.y * 16 + threadIdx.y, col = blockIdx.x * 16 + threadIdx.x;
    int depth = k / gridDim.z, first = blockIdx.z * depth;
    float sum = 0.0f;
    for (int p = first; p < first + depth; p++) sum += a[row * k + p] * b[p * n + col];
    atomicAdd(&c[row * n + col], sum);
}
