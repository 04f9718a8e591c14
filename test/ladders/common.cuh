// What every ladder shares: device arrays, repeatable inputs, and the checking and timing of rungs.
#pragma once

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr unsigned ALL_LANES = 0xffffffffu;

#define CHECK(call) check_cuda((call), #call)

inline void check_cuda(cudaError_t error, const char *what) {
    if (error != cudaSuccess) {
        fprintf(stderr, "%s: %s\n", what, cudaGetErrorString(error));
        exit(2);
    }
}

constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

inline int sm_count() {
    int count = 0;
    CHECK(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
    return count;
}

// Sums over each aligned group of WIDTH lanes. Every lane of the warp must call it.
template <int WIDTH = 32> __device__ __forceinline__ float warp_sum(float value) {
#pragma unroll
    for (int offset = WIDTH / 2; offset > 0; offset /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, offset);
    return value;
}

// The high half of one 64-bit linear congruential stream, so that every run has the same inputs.
inline uint32_t random_bits() {
    static uint64_t state = 1;
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    return uint32_t(state >> 32);
}

inline uint32_t random_below(uint32_t limit) { return uint64_t(random_bits()) * limit >> 32; }

inline float random_between(float low, float high) {
    return low + (high - low) * float(random_bits() >> 8) / float(1 << 24);
}

template <typename T> std::vector<T> random_reals(size_t count, float low, float high) {
    std::vector<T> values(count);
    for (T &value : values)
        value = T(random_between(low, high));
    return values;
}

// Random halves that repeat with a long prime period, which is quicker than drawing them all.
inline std::vector<half> random_halves(size_t count) {
    const auto period = random_reals<half>(1000003, -1, 1);
    std::vector<half> values;
    values.reserve(count);
    while (values.size() < count)
        values.insert(values.end(), period.begin(),
                      period.begin() + std::min(period.size(), count - values.size()));
    return values;
}

// Integers from low up to, but not including, high.
template <typename T> std::vector<T> random_integers(size_t count, int low, int high) {
    std::vector<T> values(count);
    for (T &value : values)
        value = T(low + int(random_below(high - low)));
    return values;
}

template <typename T> double to_double(T value) { return double(value); }
inline double to_double(half value) { return __half2float(value); }

template <typename T> class DeviceArray {
  public:
    explicit DeviceArray(size_t count) : count(count) { CHECK(cudaMalloc(&data, bytes())); }
    explicit DeviceArray(const std::vector<T> &host) : DeviceArray(host.size()) {
        CHECK(cudaMemcpy(data, host.data(), bytes(), cudaMemcpyHostToDevice));
    }
    DeviceArray(const DeviceArray &) = delete;
    DeviceArray &operator=(const DeviceArray &) = delete;
    ~DeviceArray() { cudaFree(data); }

    size_t bytes() const { return count * sizeof(T); }

    std::vector<T> download() const {
        std::vector<T> host(count);
        CHECK(cudaMemcpy(host.data(), data, bytes(), cudaMemcpyDeviceToHost));
        return host;
    }

    T *data = nullptr;
    const size_t count;
};

// An element is right when |got - expected| <= absolute + relative * |expected|.
struct Tolerance {
    double absolute, relative;
};

constexpr Tolerance EXACT = {0, 0};

// A rung either overwrites its output, or adds to it and needs zeros there before each launch.
enum class Output { Overwritten, Accumulated };

// Runs the rungs of one ladder, which all write the same array.
template <typename T> class Ladder {
  public:
    Ladder(int argc, char **argv, DeviceArray<T> &output, Tolerance tolerance)
        : output(output), tolerance(tolerance), once(argc == 2 && strcmp(argv[1], "once") == 0) {
        if (argc > 1 && !once) {
            fprintf(stderr, "usage: %s [once]\n", argv[0]);
            exit(2);
        }
    }

    // Expects reference(i) at both ends of the output and at `samples` random places.
    template <typename F> void expect_sample(int samples, F reference) {
        if (once)
            return;
        places = {0, output.count - 1};
        for (int i = 0; i < samples; i++)
            places.push_back(random_below(uint32_t(output.count)));
        for (size_t place : places)
            expected.push_back(reference(place));
    }

    // Expects the whole output to be the vector that reference() returns.
    template <typename F> void expect_all(F reference) {
        if (once)
            return;
        const auto values = reference();
        expected.assign(values.begin(), values.end());
    }

    template <typename F>
    void rung(const char *kernel, F launch, Output kind = Output::Overwritten) {
        if (kind == Output::Accumulated) {
            const std::vector<char> zeros(output.bytes());
            CHECK(cudaMemcpy(output.data, zeros.data(), zeros.size(), cudaMemcpyHostToDevice));
        } else if (!once) {
            // NaN or -1, so that a rung cannot pass on what the one before it wrote.
            CHECK(cudaMemset(output.data, 0xff, output.bytes()));
        }
        launch();
        check_cuda(cudaGetLastError(), kernel);
        check_cuda(cudaDeviceSynchronize(), kernel);
        if (once)
            return;

        const bool correct = output_is_right(kernel);
        failed |= !correct;
        printf("{\"kernel\": \"%s\", \"median_us\": %.2f, \"correct\": %s}\n", kernel,
               median_us(launch, kind), correct ? "true" : "false");
        fflush(stdout);
    }

    int exit_status() const { return failed ? 1 : 0; }

  private:
    bool output_is_right(const char *kernel) const {
        const std::vector<T> values = output.download();
        for (size_t i = 0; i < expected.size(); i++) {
            const size_t place = places.empty() ? i : places[i];
            const double got = to_double(values[place]);
            const double allowed = tolerance.absolute + tolerance.relative * fabs(expected[i]);
            if (!(fabs(got - expected[i]) <= allowed)) {
                fprintf(stderr, "%s: element %zu is %.9g, expected %.9g\n", kernel, place, got,
                        expected[i]);
                return false;
            }
        }
        return !expected.empty();
    }

    // Queues all launches before it waits, which keeps the host's delays out of the times.
    template <typename F> double median_us(F launch, Output kind) const {
        constexpr int WARM_UPS = 5, TIMED = 15;
        cudaEvent_t start[TIMED], stop[TIMED];
        for (int i = 0; i < TIMED; i++) {
            CHECK(cudaEventCreate(&start[i]));
            CHECK(cudaEventCreate(&stop[i]));
        }
        for (int i = 0; i < WARM_UPS; i++)
            launch();
        for (int i = 0; i < TIMED; i++) {
            if (kind == Output::Accumulated)
                CHECK(cudaMemsetAsync(output.data, 0, output.bytes()));
            CHECK(cudaEventRecord(start[i]));
            launch();
            CHECK(cudaEventRecord(stop[i]));
        }
        CHECK(cudaDeviceSynchronize());

        float ms[TIMED];
        for (int i = 0; i < TIMED; i++) {
            CHECK(cudaEventElapsedTime(&ms[i], start[i], stop[i]));
            CHECK(cudaEventDestroy(start[i]));
            CHECK(cudaEventDestroy(stop[i]));
        }
        std::sort(ms, ms + TIMED);
        return 1000.0 * ms[TIMED / 2];
    }

    DeviceArray<T> &output;
    const Tolerance tolerance;
    const bool once;
    std::vector<size_t> places; // empty when every element is checked
    std::vector<double> expected;
    bool failed = false;
};

// Launches `kernel` as the next rung.
#define RUNG_WITH(kind, ladder, kernel, grid, block, ...)                                          \
    (ladder).rung(                                                                                 \
        #kernel, [&] { kernel<<<grid, block>>>(__VA_ARGS__); }, kind)
#define RUNG(...) RUNG_WITH(Output::Overwritten, __VA_ARGS__)
#define ACCUMULATING_RUNG(...) RUNG_WITH(Output::Accumulated, __VA_ARGS__)
