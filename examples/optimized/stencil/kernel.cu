// One step of diffusion on a grid, with one thread for each point. The border stays as it is.
__global__ void stencil(const float *x, float *y, int rows, int columns) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || column >= columns)
        return;
    int i = row * columns + column;
    if (row == 0 || column == 0 || row == rows - 1 || column == columns - 1)
        y[i] = x[i];
    else
        y[i] = 0.5f * x[i] + 0.125f * (x[i - 1] + x[i + 1] + x[i - columns] + x[i + columns]);
}
