// Uses one atomic for each warp, and so gives another order.
__global__ void compact(const float *x, float *kept, unsigned *count, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int lane = threadIdx.x % 32;
    float v = i < n ? x[i] : 0.0f;
    unsigned mask = __ballot_sync(0xffffffffu, v > 0.0f), base = 0;
    if (mask == 0) return;
    if (lane == 0) base = atomicAdd(count, __popc(mask));
    base = __shfl_sync(0xffffffffu, base, 0);
    if (v > 0.0f) kept[base + __popc(mask & ((1u << lane) - 1))] = v;
}
