/* A stand-in for cuBLAS, which multiplies floats on the host, as slowly as the profile's kernel
 * "cublas" would. */
#include <stdbool.h>

#include "test/sim/sim.h"

enum { REAL_F32 = 0, NOT_SUPPORTED = 15 };

int cublasCreate_v2(void **handle);
int cublasDestroy_v2(void *handle);
int cublasGemmStridedBatchedEx(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
                               const float *alpha, uint64_t a, int a_type, int lda,
                               long long stride_a, uint64_t b, int b_type, int ldb,
                               long long stride_b, const float *beta, uint64_t c, int c_type,
                               int ldc, long long stride_c, int batches, int compute_type,
                               int algorithm);

int cublasCreate_v2(void **handle) {
    *handle = handle;
    return 0;
}

int cublasDestroy_v2(void *handle) { return !handle; }

/* Matrices are stored by columns. */
static double element(const float *matrix, int leading, bool is_transposed, long row, long column) {
    return (double)(is_transposed ? matrix[column + row * leading]
                                  : matrix[row + column * leading]);
}

int cublasGemmStridedBatchedEx(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
                               const float *alpha, uint64_t a, int a_type, int lda,
                               long long stride_a, uint64_t b, int b_type, int ldb,
                               long long stride_b, const float *beta, uint64_t c, int c_type,
                               int ldc, long long stride_c, int batches, int compute_type,
                               int algorithm) {
    (void)handle, (void)compute_type, (void)algorithm;
    if (a_type != REAL_F32 || b_type != REAL_F32 || c_type != REAL_F32)
        return NOT_SUPPORTED;
    for (long batch = 0; batch < batches; batch++) {
        const float *left = (const float *)host_address(a) + batch * stride_a;
        const float *right = (const float *)host_address(b) + batch * stride_b;
        for (long i = 0; i < (long)m * n; i++) {
            float *result = (float *)host_address(c) + batch * stride_c + i % m + i / m * ldc;
            double sum = 0;
            for (long j = 0; j < k; j++)
                sum += element(left, lda, transpose_a, i % m, j) *
                       element(right, ldb, transpose_b, j, i / m);
            *result = *alpha * (float)sum + (*beta != 0 ? *beta * *result : 0);
        }
    }
    take_time(json_number_or(script_for("cublas"), "ns", 1e5));
    return 0;
}
