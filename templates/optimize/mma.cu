// C[M,N] = A[M,K] * transpose(B[N,K]), in halves summed as floats. A warp computes 16 x 8 of C. A fast
// kernel gives a warp many such tiles, and loads their fragments from shared memory with ldmatrix.
#include <cuda_fp16.h>

__device__ unsigned pair_at(const __half *p) { return *reinterpret_cast<const unsigned *>(p); }

__global__ void mma(const __half *a, const __half *b, float *c, int n, int k) {
    const int group = threadIdx.x / 4, pair = 2 * (threadIdx.x % 4);
    const int row = 16 * blockIdx.y + group, column = 8 * blockIdx.x;
    float d[4] = {0, 0, 0, 0};
    for (int i = pair; i < k; i += 16) {
        const __half *upper = a + row * k + i, *lower = upper + 8 * k;
        const __half *right = b + (column + group) * k + i;
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
            : "r"(pair_at(upper)), "r"(pair_at(lower)), "r"(pair_at(upper + 8)),
              "r"(pair_at(lower + 8)), "r"(pair_at(right)), "r"(pair_at(right + 8)));
    }
    for (int i = 0; i < 4; i++)
        c[(row + 8 * (i / 2)) * n + column + pair + i % 2] = d[i];
}
