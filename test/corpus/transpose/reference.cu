// Transposes x, with scattered stores. Both sizes are multiples of 32.
__global__ void transpose(const float *x, float *y, int rows, int cols)
{
    int top = blockIdx.y * 32, left = blockIdx.x * 32;
    for (int r = threadIdx.y; r < 32; r += 8)
        y[(left + threadIdx.x) * rows + top + r] = x[(top + r) * cols + left + threadIdx.x];
}
