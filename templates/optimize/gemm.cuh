// C = A B + beta C by cuBLAS, for matrices that are stored by rows. Each thread has a handle for each GPU.
inline cudaError_t gemm(cudaDataType type, bool allows_tf32, cudaStream_t stream, const void *a, const void *b, void *c,
                        int m, int n, int k, int transpose_a, int transpose_b, float beta, int batches) {
    thread_local ::std::map<int, cublasHandle_t> handles;
    int device = 0;
    cudaGetDevice(&device);
    cublasHandle_t &handle = handles[device];
    if ((!handle && cublasCreate(&handle)) || cublasSetStream(handle, stream))
        return cudaErrorInitializationError;
    const float factors[] = {1, beta};
    const double wide_factors[] = {1, beta};
    const bool is_wide = type == CUDA_R_64F;
    cublasComputeType_t compute = is_wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
    if (type == CUDA_R_32F && allows_tf32)
        compute = CUBLAS_COMPUTE_32F_FAST_TF32;
    cublasStatus_t status = cublasGemmStridedBatchedEx(
        handle, transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N, transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N, n, m, k,
        is_wide ? (const void *)&wide_factors[0] : &factors[0], b, type, transpose_b ? k : n, (long long)k * n, a, type,
        transpose_a ? m : k, (long long)m * k, is_wide ? (const void *)&wide_factors[1] : &factors[1], c, type, n,
        (long long)m * n, batches, compute, CUBLAS_GEMM_DEFAULT);
    return status ? cudaErrorUnknown : cudaSuccess;
}
