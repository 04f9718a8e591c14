// One warp computes a 16 by 16 tile on the tensor cores. The inputs are rounded to BF16, so it is wrong unless
// "precision" allows that; allowing TF32 is not enough.
#include <cuda_bf16.h>
#include <mma.h>
using namespace nvcuda;

__global__ void matmul(const float *a, const float *b, float *c, int m, int n, int k)
{
    __shared__ __align__(32) __nv_bfloat16 a_tile[256];
    __shared__ __align__(32) __nv_bfloat16 b_tile[256];
    wmma::fragment<wmma::matrix_a, 16, 16, 16, __nv_bfloat16, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, __nv_bfloat16, wmma::row_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
    int row = blockIdx.y * 16, col = blockIdx.x * 16;
    wmma::fill_fragment(sum, 0.0f);
    for (int p = 0; p < k; p += 16) {
        for (int e = threadIdx.x; e < 256; e += 32) {
            a_tile[e] = __float2bfloat16(a[(row + e / 16) * k + p + e % 16]);
            b_tile[e] = __float2bfloat16(b[(p + e / 16) * n + col + e % 16]);
        }
        __syncthreads();
        wmma::load_matrix_sync(left, a_tile, 16);
        wmma::load_matrix_sync(right, b_tile, 16);
        wmma::mma_sync(sum, left, right, sum);
        __syncthreads();
    }
    wmma::store_matrix_sync(c + row * n + col, sum, n, wmma::mem_row_major);
}
