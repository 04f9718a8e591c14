// Wrong: one thread waits for three seconds. It then ends by itself, so that the GPU is never stuck.
__device__ unsigned long long now_ns()
{
    unsigned long long t;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t));
    return t;
}

__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (i == 0) {
        unsigned long long start = now_ns();
        while (now_ns() - start < 3000000000ull) __nanosleep(100000);
    }
    z[i] = fmaf(a, x[i], y[i]);
}
