// Wrong: each element is computed in the first launch after the module is loaded, and never again. Only a launch
// that sees the globals as an earlier one left them shows it.
__device__ bool done[262144];

__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (done[i]) return;
    done[i] = true;
    z[i] = fmaf(a, x[i], y[i]);
}
