// One warp computes a 16 by 16 tile on the tensor cores. The inputs are rounded to TF32, so it is wrong unless
// "precision" allows that.
#include <mma.h>
using namespace nvcuda;

__global__ void matmul(const float *a, const float *b, float *c, int m, int n, int k)
{
    wmma::fragment<wmma::matrix_a, 16, 16, 8, wmma::precision::tf32, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 8, wmma::precision::tf32, wmma::row_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 8, float> sum;
    int row = blockIdx.y * 16, col = blockIdx.x * 16;
    wmma::fill_fragment(sum, 0.0f);
    for (int p = 0; p < k; p += 8) {
        wmma::load_matrix_sync(left, a + row * k + p, k);
        wmma::load_matrix_sync(right, b + p * n + col, n);
        for (int e = 0; e < left.num_elements; e++) left.x[e] = wmma::__float_to_tf32(left.x[e]);
        for (int e = 0; e < right.num_elements; e++) right.x[e] = wmma::__float_to_tf32(right.x[e]);
        wmma::mma_sync(sum, left, right, sum);
    }
    wmma::store_matrix_sync(c + row * n + col, sum, n, wmma::mem_row_major);
}
