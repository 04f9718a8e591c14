// Confirms what 'sonde optimize' exported for one of these examples, with nothing else of sonde's. It
// checks the header's launcher against the CPU or cuBLAS, and times it with CUDA's events. It prints
// one JSON object, and exits with 1 if the result is wrong.
//
//   nvcc -std=c++17 -O2 -gencode=arch=compute_90a,code=sm_90a -DTRANSPOSE -I RUN_DIR confirm.cu -lcublas -lcuda
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "best.cuh"

#ifdef SGEMM
#include <cublas_v2.h>
#endif

namespace {

void require(int status) {
    if (status) {
        std::fprintf(stderr, "a call gave the status %d\n", status);
        std::exit(2);
    }
}

template <class T> struct Buffer {
    std::vector<T> host;
    T *device;
    explicit Buffer(size_t count) : host(count) {
        require(cudaMalloc(&device, bytes()));
        clear();
    }
    template <class Distribution> Buffer(size_t count, Distribution draw) : Buffer(count) {
        static std::mt19937 bits(1);
        std::generate(host.begin(), host.end(), [&] { return draw(bits); });
        require(cudaMemcpy(device, host.data(), bytes(), cudaMemcpyHostToDevice));
    }
    size_t bytes() const { return host.size() * sizeof(T); }
    void clear() { require(cudaMemset(device, 0, bytes())); }
    void fetch() { require(cudaMemcpy(host.data(), device, bytes(), cudaMemcpyDeviceToHost)); }
};

// The median of 21 launches. Before each, reading a large buffer leaves L2 with clean lines of no use.
__global__ void evict(const int4 *lines, int *sink) {
    if (lines[(size_t)blockIdx.x * blockDim.x + threadIdx.x].x)
        *sink = 1;
}

template <class Launch> double median_ns(Launch launch) {
    static Buffer<int4> large(1 << 25);
    cudaEvent_t start, stop;
    require(cudaEventCreate(&start));
    require(cudaEventCreate(&stop));
    std::vector<float> times_ms(21);
    for (float &ms : times_ms) {
        evict<<<large.host.size() / 256, 256>>>(large.device, &large.device->y);
        require(cudaEventRecord(start));
        require(launch());
        require(cudaEventRecord(stop));
        require(cudaEventSynchronize(stop));
        require(cudaEventElapsedTime(&ms, start, stop));
    }
    std::sort(times_ms.begin(), times_ms.end());
    return 1e6 * times_ms[times_ms.size() / 2];
}

// `expected` gives each element of the output, which may be off by `tolerance`.
template <class T, class Launch, class Expected>
int confirm(Buffer<T> &output, Launch launch, Expected expected, double tolerance, size_t read_bytes,
            double library_ns = 0) {
    double ns = median_ns(launch);
    output.clear();
    require(launch());
    output.fetch();
    size_t wrong = 0;
    for (size_t i = 0; i < output.host.size(); i++)
        wrong += !(std::abs((double)output.host[i] - expected(i)) <= tolerance);
    std::printf("{\"wrong\": %zu, \"median_ns\": %.0f, \"gbps\": %.0f, \"library_ns\": %.0f}\n", wrong, ns,
                (read_bytes + output.bytes()) / ns, library_ns);
    return wrong != 0;
}

const std::uniform_real_distribution<float> FLOATS(-1, 1);

} // namespace

int main() {
#if defined SGEMM
    const int n = 4096;
    const float one = 1, zero = 0;
    Buffer<float> a(n * n, FLOATS), b(n * n, FLOATS), c(n * n), theirs(n * n);
    cublasHandle_t blas;
    require(cublasCreate(&blas)); // Its default mode does not use TF32.
    double library_ns = median_ns([&] {
        return cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b.device, n, a.device, n, &zero, theirs.device, n);
    });
    theirs.fetch();
    return confirm(c, [&] { return sonde_sgemm::launch(a.device, b.device, c.device, n, n, n); },
                   [&](size_t i) { return theirs.host[i]; }, 2e-3, 2 * a.bytes(), library_ns);
#elif defined TRANSPOSE
    const size_t n = 8192;
    Buffer<float> x(n * n, FLOATS), y(n * n);
    return confirm(y, [&] { return sonde_transpose::launch(x.device, y.device, n, n); },
                   [&](size_t i) { return x.host[i % n * n + i / n]; }, 0, x.bytes());
#elif defined REDUCTION
    Buffer<float> x(1 << 27, FLOATS), total(1);
    double sum = 0;
    for (float each : x.host)
        sum += each;
    return confirm(total, [&] { return sonde_reduction::launch(x.device, total.device, x.host.size()); },
                   [&](size_t) { return sum; }, 1, x.bytes());
#elif defined SOFTMAX
    const size_t rows = 16384, columns = 4096;
    Buffer<float> x(rows * columns, FLOATS), y(rows * columns);
    std::vector<double> sums(rows);
    for (size_t i = 0; i < x.host.size(); i++)
        sums[i / columns] += std::exp((double)x.host[i]);
    return confirm(y, [&] { return sonde_softmax::launch(x.device, y.device, rows, columns); },
                   [&](size_t i) { return std::exp((double)x.host[i]) / sums[i / columns]; }, 1e-8, x.bytes());
#elif defined HISTOGRAM
    Buffer<int> x(1 << 27, std::uniform_int_distribution<int>(0, 255));
    Buffer<unsigned> bins(256);
    std::vector<double> counts(256);
    for (int each : x.host)
        counts[each]++;
    return confirm(bins, [&] { return sonde_histogram::launch(x.device, bins.device, x.host.size()); },
                   [&](size_t i) { return counts[i]; }, 0, x.bytes());
#elif defined STENCIL
    const size_t n = 8192;
    Buffer<float> x(n * n, FLOATS), y(n * n);
    auto expected = [&](size_t i) {
        const float *at = &x.host[i];
        if (i < n || i >= n * (n - 1) || i % n == 0 || i % n == n - 1)
            return (double)*at;
        return 0.5 * *at + 0.125 * ((double)at[-1] + at[1] + *(at - n) + at[n]);
    };
    return confirm(y, [&] { return sonde_stencil::launch(x.device, y.device, n, n); }, expected, 1e-6, x.bytes());
#else
#error "Define one of SGEMM, TRANSPOSE, REDUCTION, SOFTMAX, HISTOGRAM and STENCIL."
#endif
}
