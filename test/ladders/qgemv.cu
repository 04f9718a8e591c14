// y = W x with 4-bit weights, a half scale for each group of weights, and int8 activations.
// A pack is 32 weights in 16 bytes: byte j has weight j in its low nibble and weight j + 16 in its
// high one. A nibble n stands for n - 8.
#include "common.cuh"

constexpr int ROWS = 57344;
constexpr int COLS = 8192;
constexpr int GROUP = 128;
constexpr int THREADS = 128;
constexpr int ROWS_PER_WARP = 4;

// What the two weights in byte `i` of a row add to its sum.
__device__ __forceinline__ float byte_product(const uint8_t *weights, const half *scales,
                                              const int8_t *x, int row, int i, int group) {
    const int col = i / 16 * 32 + i % 16;
    const int byte = weights[row * (COLS / 2) + i];
    const float scale = __half2float(scales[(row * COLS + col) / group]);
    return scale * ((byte & 15) - 8) * x[col] + scale * ((byte >> 4) - 8) * x[col + 16];
}

// One thread per row, a byte at a time, for any group size.
__global__ void qgemv_1_thread_per_row(const uint8_t *weights, const half *scales, const int8_t *x,
                                       float *y, int group) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int i = 0; i < COLS / 2; i++)
        sum += byte_product(weights, scales, x, row, i, group);
    y[row] = sum;
}

// One warp per row.
__global__ void qgemv_2_warp_per_row(const uint8_t *weights, const half *scales, const int8_t *x,
                                     float *y, int group) {
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    float sum = 0;
    for (int i = lane; i < COLS / 2; i += 32)
        sum += byte_product(weights, scales, x, row, i, group);
    sum = warp_sum(sum);
    if (lane == 0)
        y[row] = sum;
}

// Fixes the group size, reads a word at a time, and scales once per word after an integer sum.
__global__ void qgemv_3_words(const uint32_t *weights, const half *scales, const int *x, float *y) {
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    float sum = 0;
    for (unsigned i = lane; i < COLS / 8; i += 32) {
        const uint32_t word = weights[row * (COLS / 8) + i];
        const int x_low = x[i / 4 * 8 + i % 4], x_high = x[i / 4 * 8 + i % 4 + 4];
        int dot = 0;
#pragma unroll
        for (int shift = 0; shift < 32; shift += 8) {
            dot += (int(word >> shift & 15) - 8) * int8_t(x_low >> shift);
            dot += (int(word >> (shift + 4) & 15) - 8) * int8_t(x_high >> shift);
        }
        sum += __half2float(scales[row * (COLS / GROUP) + i / (GROUP / 8)]) * dot;
    }
    sum = warp_sum(sum);
    if (lane == 0)
        y[row] = sum;
}

// Adds the products of a word's eight nibbles, taken as 0 to 15, to `dot`.
__device__ __forceinline__ int nibble_dot(uint32_t word, int x_low, int x_high, int dot) {
    dot = __dp4a(int(word & 0x0f0f0f0f), x_low, dot);
    return __dp4a(int(word >> 4 & 0x0f0f0f0f), x_high, dot);
}

__device__ __forceinline__ int pack_dot(uint4 pack, int4 x_low, int4 x_high, int dot) {
    dot = nibble_dot(pack.x, x_low.x, x_high.x, dot);
    dot = nibble_dot(pack.y, x_low.y, x_high.y, dot);
    dot = nibble_dot(pack.z, x_low.z, x_high.z, dot);
    return nibble_dot(pack.w, x_low.w, x_high.w, dot);
}

// Reads a pack at a time, multiplies with dp4a, and uses each activation for four rows.
__global__ void qgemv_4_dp4a(const uint4 *weights, const half *scales, const int4 *x, float *y) {
    const int first_row = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * ROWS_PER_WARP;
    const int lane = threadIdx.x % 32;
    const uint4 eights = make_uint4(0x88888888, 0x88888888, 0x88888888, 0x88888888);
    float sums[ROWS_PER_WARP] = {};
#pragma unroll 2
    for (int step = 0; step < COLS / 32 / 32; step++) {
        const int i = step * 32 + lane;
        const int4 x_low = x[2 * i], x_high = x[2 * i + 1];
        const int offset = -pack_dot(eights, x_low, x_high, 0);
#pragma unroll
        for (int r = 0; r < ROWS_PER_WARP; r++) {
            const int row = first_row + r;
            const int dot = pack_dot(weights[row * (COLS / 32) + i], x_low, x_high, offset);
            sums[r] += __half2float(scales[row * (COLS / GROUP) + i / (GROUP / 32)]) * dot;
        }
    }
#pragma unroll
    for (int r = 0; r < ROWS_PER_WARP; r++) {
        const float sum = warp_sum(sums[r]);
        if (lane == 0)
            y[first_row + r] = sum;
    }
}

int main(int argc, char **argv) {
    const auto host_weights = random_integers<uint8_t>(size_t(ROWS) * COLS / 2, 0, 256);
    const auto host_scales = random_reals<half>(size_t(ROWS) * COLS / GROUP, 0.001f, 0.003f);
    const auto host_x = random_integers<int8_t>(COLS, -127, 128);
    DeviceArray<uint8_t> weights(host_weights);
    DeviceArray<half> scales(host_scales);
    DeviceArray<int8_t> x(host_x);
    DeviceArray<float> y(ROWS);

    Ladder<float> ladder(argc, argv, y, {5e-3, 1e-4});
    ladder.expect_sample(4000, [&](size_t row) {
        double sum = 0;
        for (int col = 0; col < COLS; col++) {
            const int byte = host_weights[row * (COLS / 2) + col / 32 * 16 + col % 16];
            const int weight = (col % 32 < 16 ? byte & 15 : byte >> 4) - 8;
            sum += to_double(host_scales[(row * COLS + col) / GROUP]) * weight * host_x[col];
        }
        return sum;
    });

    const int warps = THREADS / 32;
    RUNG(ladder, qgemv_1_thread_per_row, ROWS / THREADS, THREADS, weights.data, scales.data, x.data,
         y.data, GROUP);
    RUNG(ladder, qgemv_2_warp_per_row, ROWS / warps, THREADS, weights.data, scales.data, x.data,
         y.data, GROUP);
    RUNG(ladder, qgemv_3_words, ROWS / warps, THREADS, (const uint32_t *)weights.data, scales.data,
         (const int *)x.data, y.data);
    RUNG(ladder, qgemv_4_dp4a, ROWS / warps / ROWS_PER_WARP, THREADS, (const uint4 *)weights.data,
         scales.data, (const int4 *)x.data, y.data);
    return ladder.exit_status();
}
