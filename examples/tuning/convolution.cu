// Convolves an image with a filter of 7 x 7 weights in constant memory. The input has a border, so
// that it is 6 wider and higher than the output. A thread computes TILE_X x TILE_Y results. With
// STAGED, a block first copies its part of the input to shared memory, in rows that PAD lengthens.
constexpr int SIDE = 7, BORDER = SIDE - 1;
constexpr int WIDTH = BLOCK_X * TILE_X, HEIGHT = BLOCK_Y * TILE_Y;

__constant__ float weights[SIDE * SIDE];

extern "C" __global__ void __launch_bounds__(BLOCK_X * BLOCK_Y)
    convolution(const float *__restrict__ in, float *__restrict__ out, int n) {
    int left = blockIdx.x * WIDTH, top = blockIdx.y * HEIGHT;
    in += top * (n + BORDER) + left;
#if STAGED
    constexpr int pitch = WIDTH + BORDER + PAD;
    __shared__ float staged[(HEIGHT + BORDER) * pitch];
    for (int y = threadIdx.y; y < HEIGHT + BORDER; y += BLOCK_Y)
        for (int x = threadIdx.x; x < WIDTH + BORDER; x += BLOCK_X)
            staged[y * pitch + x] = in[y * (n + BORDER) + x];
    __syncthreads();
    const float *window = staged;
#else
    int pitch = n + BORDER;
    const float *window = in;
#endif
    // A thread's results are neighbours, so that they share most of their inputs.
    int x = threadIdx.x * TILE_X, y = threadIdx.y * TILE_Y;
    float sums[TILE_Y][TILE_X] = {};
#pragma unroll
    for (int dy = 0; dy < SIDE; dy++)
#pragma unroll
        for (int dx = 0; dx < SIDE; dx++)
#pragma unroll
            for (int i = 0; i < TILE_Y; i++)
#pragma unroll
                for (int j = 0; j < TILE_X; j++)
                    sums[i][j] += weights[dy * SIDE + dx] * window[(y + i + dy) * pitch + x + j + dx];

    for (int i = 0; i < TILE_Y; i++)
        for (int j = 0; j < TILE_X; j++) out[(top + y + i) * n + left + x + j] = sums[i][j];
}
