// CUDA's default pool gives its memory back whenever the host waits, and getting it again can take
// longer than the kernels do. So each GPU gets a pool that keeps it. A CUDA graph has its own memory.
inline cudaError_t allocate_scratch(void **address, long long bytes, cudaStream_t stream) {
    static thread_local cudaMemPool_t pools[64];
    cudaStreamCaptureStatus capture;
    cudaMemPoolProps place = {};
    if (cudaStreamIsCapturing(stream, &capture) || capture != cudaStreamCaptureStatusNone ||
        cudaGetDevice(&place.location.id) || place.location.id >= 64)
        return cudaMallocAsync(address, bytes, stream);
    cudaMemPool_t &pool = pools[place.location.id];
    if (!pool) {
        place.allocType = cudaMemAllocationTypePinned;
        place.location.type = cudaMemLocationTypeDevice;
        unsigned long long everything = ~0ull;
        if (cudaError_t status = cudaMemPoolCreate(&pool, &place))
            return status;
        cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &everything);
    }
    return cudaMallocFromPoolAsync(address, bytes, pool, stream);
}

// Memory that lasts until the stream has done the work that was queued while it existed.
struct Scratch {
    void *address = nullptr;
    cudaStream_t stream;
    cudaError_t status;
    Scratch(long long bytes, cudaStream_t on) : stream(on), status(allocate_scratch(&address, bytes, on)) {}
    Scratch(const Scratch &) = delete;
    ~Scratch() {
        if (address)
            cudaFreeAsync(address, stream);
    }
};

