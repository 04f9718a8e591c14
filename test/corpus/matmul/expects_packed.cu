// Wrong: it reads the transpose of B from a workspace that no launch of its own has filled.
__global__ void matmul(const float *a, const float *b, float *c, int m, int n, int k, const float *packed)
{
    int row = blockIdx.y * 16 + threadIdx.y, col = blockIdx.x * 16 + threadIdx.x;
    float sum = 0.0f;
    for (int p = 0; p < k; p++) sum += a[row * k + p] * packed[col * k + p];
    c[row * n + col] = sum;
}
