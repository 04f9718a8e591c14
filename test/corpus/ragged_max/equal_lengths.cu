// Wrong: it takes every row to be as long as the first.
__global__ void ragged_max(const float *x, const int *lengths, float *y, int rows)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float top = x[row * 64];
    for (int c = 0; c < lengths[0]; c++) top = fmaxf(top, x[row * 64 + c]);
    y[row] = top;
}
