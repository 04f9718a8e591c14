// Wrong: every launch returns the result of the first, whatever its input.
__device__ bool cached[131072];
__device__ float cache[131072];

__device__ float activate(float v)
{
    return v * (v > 0.0f ? 1.25f : 0.75f);
}

__global__ void layer(const float *in, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (!cached[i]) cache[i] = activate(in[i]);
    cached[i] = true;
    out[i] = cache[i];
}
