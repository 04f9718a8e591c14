// The largest of the first lengths[row] elements of each row. Rows are padded to 64.
__global__ void ragged_max(const float *x, const int *lengths, float *y, int rows)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float top = x[row * 64];
    for (int c = 0; c < lengths[row]; c++) top = fmaxf(top, x[row * 64 + c]);
    y[row] = top;
}
