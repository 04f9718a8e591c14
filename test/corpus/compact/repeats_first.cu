// Wrong: the count is right and every value is one that belongs, but each warp fills its slots with its first
// positive element.
__global__ void compact(const float *x, float *kept, unsigned *count, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int lane = threadIdx.x % 32;
    float v = i < n ? x[i] : 0.0f;
    unsigned mask = __ballot_sync(0xffffffffu, v > 0.0f), base = 0;
    if (mask == 0) return;
    if (lane == 0) base = atomicAdd(count, __popc(mask));
    base = __shfl_sync(0xffffffffu, base, 0);
    float first = __shfl_sync(0xffffffffu, v, __ffs(mask) - 1);
    if (lane < __popc(mask)) kept[base + lane] = first;
}
