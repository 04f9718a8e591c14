// Filters a long periodic float signal: out[i] is the sum of taps[k] * in[(i + k) % SAMPLES].
#include "common.cuh"

constexpr int SAMPLES = 48 << 20;
constexpr int TAPS = 32;
constexpr int MAX_TAPS = 64;
constexpr int THREADS = 256;
constexpr int TILE = 4 * THREADS; // outputs of a block, after the first rung

__constant__ float taps[MAX_TAPS];

// One thread per output, which wraps each index around the end of the signal.
__global__ void fir_1_wrapped(const float *in, size_t samples, int tap_count, float *out) {
    const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < tap_count; k++)
        sum += taps[k] * in[(i + k) % samples];
    out[i] = sum;
}

// Relies on a copy of the signal's start after its end; a thread keeps a window for four outputs.
__global__ void fir_2_window(const float4 *in, int tap_count, float4 *out) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    float window[MAX_TAPS + 4];
    for (int j = 0; 4 * j < tap_count + 3; j++) {
        const float4 four = in[i + j];
        window[4 * j] = four.x;
        window[4 * j + 1] = four.y;
        window[4 * j + 2] = four.z;
        window[4 * j + 3] = four.w;
    }
    float4 sum = {};
    for (int k = 0; k < tap_count; k++) {
        sum.x += taps[k] * window[k];
        sum.y += taps[k] * window[k + 1];
        sum.z += taps[k] * window[k + 2];
        sum.w += taps[k] * window[k + 3];
    }
    out[i] = sum;
}

// The block keeps one window in shared memory, and the number of taps is fixed.
__global__ void fir_3_shared(const float *in, float *out) {
    __shared__ float window[TILE + TAPS];
    const int first = blockIdx.x * TILE + threadIdx.x;
#pragma unroll
    for (int j = 0; j < TILE; j += THREADS)
        window[threadIdx.x + j] = in[first + j];
    if (threadIdx.x < TAPS)
        window[threadIdx.x + TILE] = in[first + TILE];
    __syncthreads();
#pragma unroll
    for (int j = 0; j < TILE; j += THREADS) {
        float sum = 0;
#pragma unroll
        for (int k = 0; k < TAPS; k++)
            sum += taps[k] * window[threadIdx.x + j + k];
        out[first + j] = sum;
    }
}

// Reads the shared window 16 bytes at a time, and uses each sample for four neighbouring outputs.
__global__ void fir_4_registers(const float4 *__restrict__ in, float4 *__restrict__ out) {
    __shared__ float4 window[(TILE + TAPS) / 4];
    const int i = blockIdx.x * THREADS + threadIdx.x;
    const bool has_halo = threadIdx.x < TAPS / 4;
    const float4 own = in[i], halo = has_halo ? in[i + THREADS] : float4{};
    window[threadIdx.x] = own;
    if (has_halo)
        window[threadIdx.x + THREADS] = halo;
    __syncthreads();
    float x[TAPS + 4];
#pragma unroll
    for (int j = 0; j <= TAPS / 4; j++) {
        const float4 four = j == 0 ? own : window[threadIdx.x + j];
        x[4 * j] = four.x;
        x[4 * j + 1] = four.y;
        x[4 * j + 2] = four.z;
        x[4 * j + 3] = four.w;
    }
    float4 sum = {};
#pragma unroll
    for (int k = 0; k < TAPS; k++) {
        sum.x += taps[k] * x[k];
        sum.y += taps[k] * x[k + 1];
        sum.z += taps[k] * x[k + 2];
        sum.w += taps[k] * x[k + 3];
    }
    out[i] = sum;
}

int main(int argc, char **argv) {
    auto host_in = random_reals<float>(SAMPLES + TAPS, -1, 1);
    std::copy_n(host_in.begin(), TAPS, host_in.begin() + SAMPLES);
    const auto host_taps = random_reals<float>(TAPS, -1, 1);
    DeviceArray<float> in(host_in), out(SAMPLES);
    CHECK(cudaMemcpyToSymbol(taps, host_taps.data(), TAPS * sizeof(float)));

    Ladder<float> ladder(argc, argv, out, {1e-4, 1e-4});
    ladder.expect_sample(50000, [&](size_t i) {
        double sum = 0;
        for (int k = 0; k < TAPS; k++)
            sum += double(host_taps[k]) * host_in[(i + k) % SAMPLES];
        return sum;
    });

    const int tiles = SAMPLES / TILE;
    RUNG(ladder, fir_1_wrapped, SAMPLES / THREADS, THREADS, in.data, SAMPLES, TAPS, out.data);
    RUNG(ladder, fir_2_window, tiles, THREADS, (const float4 *)in.data, TAPS, (float4 *)out.data);
    RUNG(ladder, fir_3_shared, tiles, THREADS, in.data, out.data);
    RUNG(ladder, fir_4_registers, tiles, THREADS, (const float4 *)in.data, (float4 *)out.data);
    return ladder.exit_status();
}
