// Stages a block's 256 elements, and four more on each side, in shared memory.
__constant__ float weights[9];

__global__ void filter(const float *x, float *y, int n)
{
    __shared__ float tile[264];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int e = threadIdx.x; e < 264; e += 256) {
        int j = (int)blockIdx.x * 256 + e - 4;
        tile[e] = j >= 0 && j < n ? x[j] : 0.0f;
    }
    __syncthreads();
    if (i >= n) return;
    float sum = 0.0f;
    for (int t = 0; t < 9; t++) sum = fmaf(weights[t], tile[threadIdx.x + t], sum);
    y[i] = sum;
}
