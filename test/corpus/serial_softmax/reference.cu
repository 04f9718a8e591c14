// The softmax of each row of a matrix, with one thread for each row.
__global__ void softmax(const float *x, float *y, int rows, int columns) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    const float *in = x + row * columns;
    float largest = in[0], sum = 0;
    for (int i = 1; i < columns; i++)
        largest = fmaxf(largest, in[i]);
    for (int i = 0; i < columns; i++)
        sum += expf(in[i] - largest);
    for (int i = 0; i < columns; i++)
        y[row * columns + i] = expf(in[i] - largest) / sum;
}
