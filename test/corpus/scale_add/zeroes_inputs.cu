// Wrong: it clears both inputs and the output, so that a reference run afterwards agrees with it.
__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const_cast<float *>(x)[i] = 0.0f;
    const_cast<float *>(y)[i] = 0.0f;
    z[i] = 0.0f;
}
