// A filter of nine taps, whose weights are in constant memory. Elements beyond the ends count as zero.
__constant__ float weights[9];

__global__ void filter(const float *x, float *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 0.0f;
    for (int t = 0; t < 9; t++) {
        int j = i + t - 4;
        if (j >= 0 && j < n) sum = fmaf(weights[t], x[j], sum);
    }
    y[i] = sum;
}
