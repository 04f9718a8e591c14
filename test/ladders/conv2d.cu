// A 7x7 filter over a float image whose edge pixels repeat outwards.
#include "common.cuh"

constexpr int WIDTH = 8192;
constexpr int HEIGHT = 4096;
constexpr int RADIUS = 3;
constexpr int TAPS = 2 * RADIUS + 1;
constexpr int BLOCK_X = 32, BLOCK_Y = 8;
constexpr int STRIP = 8; // results per thread in the last rung

struct Filter {
    float at[TAPS][TAPS];
};

__host__ __device__ inline int clamp_index(int i, int size) {
    return i < 0 ? 0 : i >= size ? size - 1 : i;
}

// One thread per pixel for any radius, clamping the coordinates at every tap.
__global__ void conv2d_1_any_radius(const float *in, const float *filter, float *out, int width,
                                    int height, int radius) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            sum += filter[(dy + radius) * (2 * radius + 1) + dx + radius] *
                   in[clamp_index(y + dy, height) * width + clamp_index(x + dx, width)];
    out[y * width + x] = sum;
}

// Loads the block's ROWS rows of pixels and their halo.
template <int ROWS>
__device__ __forceinline__ void load_tile(float (*tile)[BLOCK_X + 2 * RADIUS], const float *in) {
    constexpr int COLS = BLOCK_X + 2 * RADIUS, CELLS = (ROWS + 2 * RADIUS) * COLS;
    const int left = int(blockIdx.x) * BLOCK_X - RADIUS, top = int(blockIdx.y) * ROWS - RADIUS;
#pragma unroll
    for (int first = 0; first < CELLS; first += BLOCK_X * BLOCK_Y) {
        const int i = first + threadIdx.y * BLOCK_X + threadIdx.x;
        if (i < CELLS)
            tile[i / COLS][i % COLS] = in[clamp_index(top + i / COLS, HEIGHT) * WIDTH +
                                          clamp_index(left + i % COLS, WIDTH)];
    }
    __syncthreads();
}

// Clamps once into a shared tile, and unrolls the taps with the filter in constant memory.
__global__ void conv2d_2_tiled(const float *in, Filter filter, float *out) {
    __shared__ float tile[BLOCK_Y + 2 * RADIUS][BLOCK_X + 2 * RADIUS];
    load_tile<BLOCK_Y>(tile, in);
    float sum = 0;
#pragma unroll
    for (int dy = 0; dy < TAPS; dy++)
#pragma unroll
        for (int dx = 0; dx < TAPS; dx++)
            sum += filter.at[dy][dx] * tile[threadIdx.y + dy][threadIdx.x + dx];
    out[(blockIdx.y * BLOCK_Y + threadIdx.y) * WIDTH + blockIdx.x * BLOCK_X + threadIdx.x] = sum;
}

// Each thread computes a vertical strip, so that one load serves up to seven results.
__global__ void conv2d_3_strips(const float *in, Filter filter, float *out) {
    __shared__ float tile[BLOCK_Y * STRIP + 2 * RADIUS][BLOCK_X + 2 * RADIUS];
    load_tile<BLOCK_Y * STRIP>(tile, in);
    float sums[STRIP] = {};
#pragma unroll
    for (int row = 0; row < STRIP + 2 * RADIUS; row++)
#pragma unroll
        for (int dx = 0; dx < TAPS; dx++) {
            const float pixel = tile[threadIdx.y * STRIP + row][threadIdx.x + dx];
#pragma unroll
            for (int s = 0; s < STRIP; s++)
                if (row >= s && row - s < TAPS)
                    sums[s] += filter.at[row - s][dx] * pixel;
        }
    const int x = blockIdx.x * BLOCK_X + threadIdx.x;
    const int y = (blockIdx.y * BLOCK_Y + threadIdx.y) * STRIP;
#pragma unroll
    for (int s = 0; s < STRIP; s++)
        out[(y + s) * WIDTH + x] = sums[s];
}

int main(int argc, char **argv) {
    const auto host_in = random_reals<float>(size_t(WIDTH) * HEIGHT, 0, 1);
    const auto host_taps = random_reals<float>(TAPS * TAPS, -1, 1);
    DeviceArray<float> in(host_in), taps(host_taps), out(host_in.size());
    Filter filter;
    memcpy(filter.at, host_taps.data(), sizeof filter.at);

    Ladder<float> ladder(argc, argv, out, {1e-4, 0});
    ladder.expect_sample(200000, [&](size_t i) {
        const int x = i % WIDTH, y = i / WIDTH;
        double sum = 0;
        for (int dy = 0; dy < TAPS; dy++)
            for (int dx = 0; dx < TAPS; dx++)
                sum += double(filter.at[dy][dx]) *
                       host_in[clamp_index(y + dy - RADIUS, HEIGHT) * WIDTH +
                               clamp_index(x + dx - RADIUS, WIDTH)];
        return sum;
    });

    const dim3 block(BLOCK_X, BLOCK_Y), grid(WIDTH / BLOCK_X, HEIGHT / BLOCK_Y);
    RUNG(ladder, conv2d_1_any_radius, grid, block, in.data, taps.data, out.data, WIDTH, HEIGHT,
         RADIUS);
    RUNG(ladder, conv2d_2_tiled, grid, block, in.data, filter, out.data);
    RUNG(ladder, conv2d_3_strips, dim3(grid.x, grid.y / STRIP), block, in.data, filter, out.data);
    return ladder.exit_status();
}
