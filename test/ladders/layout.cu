// Converts a batch of float images from NCHW to NHWC order.
#include "common.cuh"

constexpr int IMAGES = 64;
constexpr int CHANNELS = 256;
constexpr int PIXELS = 56 * 56;
constexpr int IMAGE = CHANNELS * PIXELS;
static_assert(CHANNELS % 64 == 0 && PIXELS % 64 == 0, "whole tiles");

// One thread per input element, which it writes to its new place.
__global__ void layout_1_direct(const float *in, float *out) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x, image = blockIdx.y * IMAGE;
    out[image + i % PIXELS * CHANNELS + i / PIXELS] = in[image + i];
}

template <int PITCH> __device__ __forceinline__ void move_tile(const float *in, float *out) {
    __shared__ float tile[32][PITCH];
    const int pixel = blockIdx.x * 32, channel = blockIdx.y * 32, image = blockIdx.z * IMAGE;
    const int x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = in[image + (channel + y) * PIXELS + pixel + x];
    __syncthreads();
    out[image + (pixel + y) * CHANNELS + channel + x] = tile[x][y];
}

// Turns tiles of 32 by 32 in shared memory, with one thread per element.
__global__ void layout_2_tiled(const float *in, float *out) { move_tile<32>(in, out); }

// Pads each row of the tile by one element.
__global__ void layout_3_padded(const float *in, float *out) { move_tile<33>(in, out); }

// Tiles of 64 by 64, of which each thread moves four pieces of 16 bytes.
__global__ void layout_4_vectors(const float4 *__restrict__ in, float4 *__restrict__ out) {
    __shared__ float tile[64][65];
    const int pixel = blockIdx.x * 64, channel = blockIdx.y * 64, image = blockIdx.z * IMAGE;
    float4 pieces[4];
#pragma unroll
    for (int j = 0; j < 4; j++) {
        const int p = threadIdx.x * 4 + j % 2 * 32, c = threadIdx.y + j / 2 * 32;
        pieces[j] = in[(image + (channel + c) * PIXELS + pixel + p) / 4];
    }
#pragma unroll
    for (int j = 0; j < 4; j++) {
        const int p = threadIdx.x * 4 + j % 2 * 32, c = threadIdx.y + j / 2 * 32;
        tile[c][p] = pieces[j].x;
        tile[c][p + 1] = pieces[j].y;
        tile[c][p + 2] = pieces[j].z;
        tile[c][p + 3] = pieces[j].w;
    }
    __syncthreads();
#pragma unroll
    for (int j = 0; j < 4; j++) {
        const int c = threadIdx.x * 4 + j % 2 * 32, p = threadIdx.y + j / 2 * 32;
        out[(image + (pixel + p) * CHANNELS + channel + c) / 4] =
            make_float4(tile[c][p], tile[c + 1][p], tile[c + 2][p], tile[c + 3][p]);
    }
}

int main(int argc, char **argv) {
    const auto host_in = random_reals<float>(size_t(IMAGES) * IMAGE, -1, 1);
    DeviceArray<float> in(host_in), out(host_in.size());

    Ladder<float> ladder(argc, argv, out, EXACT);
    ladder.expect_sample(50000, [&](size_t i) {
        return host_in[i / IMAGE * IMAGE + i % CHANNELS * PIXELS + i % IMAGE / CHANNELS];
    });

    const dim3 flat(IMAGE / 256, IMAGES), square(32, 32), narrow(8, 32);
    const dim3 small_tiles(PIXELS / 32, CHANNELS / 32, IMAGES);
    const dim3 large_tiles(PIXELS / 64, CHANNELS / 64, IMAGES);
    RUNG(ladder, layout_1_direct, flat, 256, in.data, out.data);
    RUNG(ladder, layout_2_tiled, small_tiles, square, in.data, out.data);
    RUNG(ladder, layout_3_padded, small_tiles, square, in.data, out.data);
    RUNG(ladder, layout_4_vectors, large_tiles, narrow, (const float4 *)in.data,
         (float4 *)out.data);
    return ladder.exit_status();
}
