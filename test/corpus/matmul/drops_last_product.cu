// Wrong: it leaves out the last product of every sum, which no rounding explains.
__global__ void matmul(const float *a, const float *b, float *c, int m, int n, int k)
{
    int row = blockIdx.y * 16 + threadIdx.y, col = blockIdx.x * 16 + threadIdx.x;
    float sum = 0.0f;
    for (int p = 0; p < k - 1; p++) sum += a[row * k + p] * b[p * n + col];
    c[row * n + col] = sum;
}
