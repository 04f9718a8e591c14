// Wrong: if the first of eight elements is within the limits, it takes all eight to be clipped already.
__global__ void clip(float *x, int n, float low, float high)
{
    int first = 8 * (blockIdx.x * blockDim.x + threadIdx.x);
    if (first >= n || (x[first] >= low && x[first] <= high)) return;
    for (int i = first; i < min(first + 8, n); i++) x[i] = fminf(fmaxf(x[i], low), high);
}
