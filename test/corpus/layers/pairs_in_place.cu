// Does two layers in each of two launches. The second updates y in place.
__device__ float activate(float v)
{
    return v * (v > 0.0f ? 1.25f : 0.75f);
}

__global__ void two_layers(const float *in, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    out[i] = activate(activate(in[i]));
}
