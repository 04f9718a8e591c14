// Stages 16 by 16 tiles in shared memory, and sums each tile's products apart.
__global__ void matmul(const float *a, const float *b, float *c, int m, int n, int k)
{
    __shared__ float left[16][16], right[16][16];
    int row = blockIdx.y * 16 + threadIdx.y, col = blockIdx.x * 16 + threadIdx.x;
    float sum = 0.0f;
    for (int base = 0; base < k; base += 16) {
        left[threadIdx.y][threadIdx.x] = a[row * k + base + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(base + threadIdx.y) * n + col];
        __syncthreads();
        float part = 0.0f;
        for (int p = 0; p < 16; p++) part += left[threadIdx.y][p] * right[p][threadIdx.x];
        sum += part;
        __syncthreads();
    }
    c[row * n + col] = sum;
}
