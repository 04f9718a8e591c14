// A step that names this kernel is a call of cuBLAS, which the worker makes with these arguments. It
// computes C[m,n] = A[m,k] B[k,n] + beta C, for `batches` matrices in a row. All are stored by rows, and
// an operand that is transposed is stored as A[k,m] or B[n,k]. The kernel itself runs only under a profiler.
__global__ void cublas_gemm(const void *a, const void *b, void *c, int m, int n, int k, int transpose_a,
                            int transpose_b, float beta, int batches) {}
