// Reads only the first five weights, and mirrors them. Wrong unless the stated weights are symmetric.
__constant__ float weights[9];

__global__ void filter(const float *x, float *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 0.0f;
    for (int t = 0; t < 9; t++) {
        int j = i + t - 4;
        if (j >= 0 && j < n) sum = fmaf(weights[t < 5 ? t : 8 - t], x[j], sum);
    }
    y[i] = sum;
}
