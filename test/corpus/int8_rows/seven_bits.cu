// Wrong for negative bytes: it keeps only the low seven bits of each weight.
__global__ void int8_rows(const signed char *w, const signed char *v, int *y, int rows, int cols)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    int sum = 0;
    for (int c = 0; c < cols; c++) sum += (w[row * cols + c] & 0x7f) * v[c];
    y[row] = sum;
}
