// C[M,N] = A[M,K] * transpose(B[N,K]), in halves summed as floats. Four warps together compute 64 x 8 of
// C from shared memory. A fast kernel uses n128 or n256, fills several swizzled stages with TMA, and
// waits for one group of products while the next runs.
#include <cuda_fp16.h>

// With no swizzle, an operand is made of blocks of 8 rows by 16 bytes, each 128 bytes in a row. Here the
// two blocks along K are 128 bytes apart, and those along the rows 256.
__device__ unsigned long long descriptor_of(const void *shared) {
    unsigned long long address = (unsigned)__cvta_generic_to_shared(shared) & 0x3ffff;
    return address >> 4 | (128ull >> 4) << 16 | (256ull >> 4) << 32;
}

__global__ void wgmma(const __half *a, const __half *b, float *c, int n, int k) {
    __shared__ alignas(128) uint4 left[128], right[16];
    const int t = threadIdx.x, row = 8 * (t / 16) + t % 8, half = 8 * (t / 8 % 2);
    float d[4] = {0, 0, 0, 0};
    for (int i = 0; i < k; i += 16) {
        left[t] = *reinterpret_cast<const uint4 *>(a + (64 * blockIdx.y + row) * k + i + half);
        if (t < 16)
            right[t] = *reinterpret_cast<const uint4 *>(b + (8 * blockIdx.x + row) * k + i + half);
        asm volatile("fence.proxy.async;" ::: "memory");
        __syncthreads();
        asm volatile("wgmma.fence.sync.aligned;\n"
                     "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;\n"
                     "wgmma.commit_group.sync.aligned;\n"
                     "wgmma.wait_group.sync.aligned 0;"
                     : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                     : "l"(descriptor_of(left)), "l"(descriptor_of(right)) : "memory");
        __syncthreads();
    }
    const int first_row = 64 * blockIdx.y + 16 * (t / 32) + t % 32 / 4;
    for (int i = 0; i < 4; i++)
        c[(first_row + 8 * (i / 2)) * n + 8 * blockIdx.x + 2 * (t % 4) + i % 2] = d[i];
}
