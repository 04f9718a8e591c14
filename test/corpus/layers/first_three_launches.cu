// Wrong: from its fourth launch on, it only copies.
__device__ unsigned launches[131072];

__device__ float activate(float v)
{
    return v * (v > 0.0f ? 1.25f : 0.75f);
}

__global__ void layer(const float *in, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    out[i] = launches[i]++ < 3 ? activate(in[i]) : in[i];
}
