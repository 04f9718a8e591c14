// Expands 4-bit weights to half: each picks one of 16 levels, times the scale of its group.
#include "common.cuh"

constexpr int WEIGHTS = 160 << 20; // two per byte, the low four bits first
constexpr int GROUP = 64;
constexpr int THREADS = 256;
constexpr int WORDS_PER_THREAD = 4;

// The levels of the NF4 format.
#define LEVELS                                                                                     \
    {-1.0f,      -0.6961928f, -0.5250731f, -0.3949175f, -0.2844414f, -0.1847734f, -0.09105f, 0.0f, \
     0.0795803f, 0.1609302f,  0.2461123f,  0.3379152f,  0.4407098f,  0.562617f,   0.7229568f, 1.0f}

__device__ const float device_levels[16] = LEVELS;

__device__ __forceinline__ half2 expand(unsigned byte, const float *levels, float scale) {
    return __floats2half2_rn(levels[byte & 15] * scale, levels[byte >> 4 & 15] * scale);
}

// Works out the 16 values that a group's weights can take.
__device__ __forceinline__ void scale_levels(float scale, float *values) {
    const float levels[16] = LEVELS;
#pragma unroll
    for (int j = 0; j < 16; j++)
        values[j] = levels[j] * scale;
}

// One thread per group, which looks its weights up in a table of scaled levels.
__global__ void dequant_1_thread_per_group(const uint8_t *packed, const float *scales, half2 *out) {
    const int group = blockIdx.x * blockDim.x + threadIdx.x;
    float values[16];
    scale_levels(scales[group], values);
    for (int j = 0; j < GROUP / 2; j++) {
        const int i = group * (GROUP / 2) + j;
        out[i] = expand(packed[i], values, 1.0f);
    }
}

__device__ __forceinline__ uint2 expand_four(unsigned bits, const float *levels, float scale) {
    const half2 pairs[2] = {expand(bits, levels, scale), expand(bits >> 8, levels, scale)};
    uint2 result;
    memcpy(&result, pairs, sizeof result);
    return result;
}

// One thread per four weights, so that neighbouring threads read and write neighbouring places.
__global__ void dequant_2_neighbours(const uint16_t *packed, const float *scales, uint2 *out) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned bits = packed[i];
    float values[16];
    scale_levels(scales[i / (GROUP / 4)], values);
    out[i] = expand_four(bits, values, 1.0f);
}

__device__ __forceinline__ void share_levels(float *levels) {
    if (threadIdx.x < 16)
        levels[threadIdx.x] = device_levels[threadIdx.x];
    __syncthreads();
}

// Keeps one copy of the levels per block, in shared memory.
__global__ void dequant_3_shared_levels(const uint16_t *packed, const float *scales, uint2 *out) {
    __shared__ float levels[16];
    share_levels(levels);
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned bits = packed[i];
    const float scale = scales[i / (GROUP / 4)];
    out[i] = expand_four(bits, levels, scale);
}

// Each thread loads four words at once, and stores the eight weights of each as 16 bytes.
__global__ void dequant_4_vectors(const uint32_t *__restrict__ packed,
                                  const float *__restrict__ scales, uint4 *__restrict__ out) {
    __shared__ float levels[16];
    const unsigned first = blockIdx.x * THREADS * WORDS_PER_THREAD + threadIdx.x;
    uint32_t words[WORDS_PER_THREAD];
    float scale[WORDS_PER_THREAD];
#pragma unroll
    for (int j = 0; j < WORDS_PER_THREAD; j++) {
        words[j] = packed[first + j * THREADS];
        scale[j] = scales[(first + j * THREADS) / (GROUP / 8)];
    }
    share_levels(levels);
#pragma unroll
    for (int j = 0; j < WORDS_PER_THREAD; j++) {
        half2 pairs[4];
#pragma unroll
        for (int p = 0; p < 4; p++)
            pairs[p] = expand(words[j] >> 8 * p, levels, scale[j]);
        uint4 result;
        memcpy(&result, pairs, sizeof result);
        out[first + j * THREADS] = result;
    }
}

int main(int argc, char **argv) {
    std::vector<uint32_t> host_packed(WEIGHTS / 8);
    for (uint32_t &word : host_packed)
        word = random_bits();
    const auto host_scales = random_reals<float>(WEIGHTS / GROUP, 0.02f, 0.2f);
    DeviceArray<uint32_t> packed(host_packed);
    DeviceArray<float> scales(host_scales);
    DeviceArray<half> out(WEIGHTS);

    Ladder<half> ladder(argc, argv, out, {1e-7, 1e-3});
    ladder.expect_sample(100000, [&](size_t i) {
        const float levels[16] = LEVELS;
        return double(levels[host_packed[i / 8] >> (i % 8 * 4) & 15]) * host_scales[i / GROUP];
    });

    const uint8_t *bytes = (const uint8_t *)packed.data;
    half2 *pairs = (half2 *)out.data;
    RUNG(ladder, dequant_1_thread_per_group, WEIGHTS / GROUP / THREADS, THREADS, bytes, scales.data,
         pairs);
    const uint16_t *shorts = (const uint16_t *)packed.data;
    uint2 *fours = (uint2 *)out.data;
    const int blocks = WEIGHTS / 4 / THREADS;
    RUNG(ladder, dequant_2_neighbours, blocks, THREADS, shorts, scales.data, fours);
    RUNG(ladder, dequant_3_shared_levels, blocks, THREADS, shorts, scales.data, fours);
    RUNG(ladder, dequant_4_vectors, WEIGHTS / 8 / WORDS_PER_THREAD / THREADS, THREADS, packed.data,
         scales.data, (uint4 *)out.data);
    return ladder.exit_status();
}
