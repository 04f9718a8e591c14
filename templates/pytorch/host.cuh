// PyTorch's allocator reuses memory in the order of the current stream, and within a CUDA graph.
struct Scratch {
    at::Tensor memory;
    void *address;
    cudaError_t status = cudaSuccess;
    Scratch(long long bytes, cudaStream_t)
        : memory(at::empty({bytes}, at::device(at::kCUDA).dtype(at::kByte))), address(memory.data_ptr()) {}
};

// C = A B + beta C by PyTorch's own cuBLAS handle, on the current stream. It uses TF32 only if that was
// checked, and PyTorch's setting allows it too.
inline cudaError_t gemm(cudaDataType type, bool allows_tf32, cudaStream_t, const void *a, const void *b, void *c, int m,
                        int n, int k, int transpose_a, int transpose_b, float beta, int batches) {
    const ::std::map<cudaDataType, at::ScalarType> types = {
        {CUDA_R_32F, at::kFloat}, {CUDA_R_64F, at::kDouble}, {CUDA_R_16F, at::kHalf}, {CUDA_R_16BF, at::kBFloat16}};
    auto matrices = [&](const void *address, int64_t rows, int64_t columns, bool is_transposed) {
        at::Tensor stored = at::from_blob(const_cast<void *>(address), {batches, rows * columns},
                                          at::device(at::Device(at::kCUDA, c10::cuda::current_device())).dtype(types.at(type)));
        return is_transposed ? stored.view({batches, columns, rows}).transpose(1, 2) : stored.view({batches, rows, columns});
    };
    ::std::optional<at::NoTF32Guard> full_precision;
    if (!allows_tf32)
        full_precision.emplace();
    matrices(c, m, n, false).baddbmm_(matrices(a, m, k, transpose_a), matrices(b, k, n, transpose_b), beta);
    return cudaSuccess;
}

inline double length_of(const at::Tensor &tensor, int dimension) {
    return dimension < tensor.dim() ? (double)tensor.size(dimension) : NAN;
}

inline bool fits(const at::Tensor &tensor, const at::Tensor &first, at::ScalarType type, at::IntArrayRef shape) {
    return tensor.is_cuda() && tensor.device() == first.device() && tensor.scalar_type() == type &&
           tensor.layout() == at::kStrided && tensor.is_contiguous() && tensor.sizes() == shape;
}
