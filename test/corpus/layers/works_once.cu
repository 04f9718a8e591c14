// Wrong: a __device__ flag turns off every launch after the first, so the last layer writes nothing.
__device__ bool done[131072];

__device__ float activate(float v)
{
    return v * (v > 0.0f ? 1.25f : 0.75f);
}

__global__ void layer(const float *in, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (done[i]) return;
    done[i] = true;
    out[i] = activate(in[i]);
}
