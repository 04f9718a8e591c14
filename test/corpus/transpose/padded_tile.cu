// Turns each tile in shared memory, padded against bank conflicts.
__global__ void transpose(const float *x, float *y, int rows, int cols)
{
    __shared__ float tile[32][33];
    int top = blockIdx.y * 32, left = blockIdx.x * 32;
    for (int r = threadIdx.y; r < 32; r += 8) tile[r][threadIdx.x] = x[(top + r) * cols + left + threadIdx.x];
    __syncthreads();
    for (int r = threadIdx.y; r < 32; r += 8) y[(left + r) * rows + top + threadIdx.x] = tile[threadIdx.x][r];
}
