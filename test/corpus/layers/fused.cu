// Does all four layers in one launch, with no workspace.
__device__ float activate(float v)
{
    return v * (v > 0.0f ? 1.25f : 0.75f);
}

__global__ void four_layers(const float *in, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    out[i] = activate(activate(activate(activate(in[i]))));
}
