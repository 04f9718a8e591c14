// One warp takes a row.
__global__ void ragged_max(const float *x, const int *lengths, float *y, int rows)
{
    int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    float top = x[row * 64];
    for (int c = lane; c < lengths[row]; c += 32) top = fmaxf(top, x[row * 64 + c]);
    for (int d = 16; d > 0; d /= 2) top = fmaxf(top, __shfl_xor_sync(0xffffffffu, top, d));
    if (lane == 0) y[row] = top;
}
