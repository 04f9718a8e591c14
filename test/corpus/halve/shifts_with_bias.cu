// Adds 1 to a negative number before the shift.
__global__ void halve(const int *x, int *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = (x[i] + (int)((unsigned)x[i] >> 31)) >> 1;
}
