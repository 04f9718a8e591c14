// One warp takes a row, four bytes at a time.
__global__ void int8_rows(const signed char *w, const signed char *v, int *y, int rows, int cols)
{
    int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    const int *left = reinterpret_cast<const int *>(w + row * cols), *right = reinterpret_cast<const int *>(v);
    int sum = 0;
    for (int c = lane; c < cols / 4; c += 32) sum = __dp4a(left[c], right[c], sum);
    for (int d = 16; d > 0; d /= 2) sum += __shfl_xor_sync(0xffffffffu, sum, d);
    if (lane == 0) y[row] = sum;
}
