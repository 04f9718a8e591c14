// One leaky activation. The launch file runs it four times in a row, through three workspaces.
__device__ float activate(float v)
{
    return v * (v > 0.0f ? 1.25f : 0.75f);
}

__global__ void layer(const float *in, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    out[i] = activate(in[i]);
}
