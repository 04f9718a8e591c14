// Memory that lasts until the stream has done the work that was queued while it existed.
struct Scratch {
    void *address = nullptr;
    cudaStream_t stream;
    cudaError_t status;
    Scratch(long long bytes, cudaStream_t on) : stream(on), status(cudaMallocAsync(&address, bytes, on)) {}
    Scratch(const Scratch &) = delete;
    ~Scratch() {
        if (address)
            cudaFreeAsync(address, stream);
    }
};

