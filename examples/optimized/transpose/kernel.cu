// Transposes a matrix, with one thread for each element.
__global__ void transpose(const float *x, float *y, int rows, int columns) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows && column < columns)
        y[column * rows + row] = x[row * columns + column];
}
