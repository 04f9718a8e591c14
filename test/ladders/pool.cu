// 3 x 3 max pooling, with stride 2 and padding 1, of square half images stored channels last.
#include "common.cuh"

constexpr int IMAGES = 192;
constexpr int IN_SIDE = 112, OUT_SIDE = 56, CHANNELS = 64;
constexpr int WINDOW = 3, STRIDE = 2, PAD = 1;
constexpr int INPUTS = IMAGES * IN_SIDE * IN_SIDE * CHANNELS;
constexpr int OUTPUTS = IMAGES * OUT_SIDE * OUT_SIDE * CHANNELS;
constexpr int THREADS = 256;
static_assert(OUTPUTS % (8 * THREADS) == 0, "no partial blocks");

struct Shape {
    int in_side, out_side, channels, window, stride, pad;
};

__device__ __forceinline__ void pool_one(const half *in, half *out, Shape s, int image, int y,
                                         int x, int channel) {
    const int top = y * s.stride - s.pad, left = x * s.stride - s.pad;
    float best = -INFINITY;
    for (int row = max(top, 0); row < min(top + s.window, s.in_side); row++)
        for (int col = max(left, 0); col < min(left + s.window, s.in_side); col++) {
            const int pixel = (image * s.in_side + row) * s.in_side + col;
            best = fmaxf(best, __half2float(in[pixel * s.channels + channel]));
        }
    out[((image * s.out_side + y) * s.out_side + x) * s.channels + channel] = __float2half(best);
}

// One thread per output, for any shape, with neighbouring threads on neighbouring pixels.
__global__ void pool_1_by_pixel(const half *in, half *out, Shape s) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const int x = i % s.out_side, y = i / s.out_side % s.out_side;
    const int plane = i / s.out_side / s.out_side;
    pool_one(in, out, s, plane / s.channels, y, x, plane % s.channels);
}

// Neighbouring threads take neighbouring channels.
__global__ void pool_2_by_channel(const half *in, half *out, Shape s) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const int pixel = i / s.channels;
    const int x = pixel % s.out_side, y = pixel / s.out_side % s.out_side;
    pool_one(in, out, s, pixel / s.out_side / s.out_side, y, x, i % s.channels);
}

__device__ __forceinline__ half larger(half a, half b) { return __hmax(a, b); }

struct alignas(16) Half8 {
    half2 pairs[4];
};

__device__ __forceinline__ uint4 larger(uint4 a, uint4 b) {
    Half8 x, y;
    memcpy(&x, &a, sizeof a);
    memcpy(&y, &b, sizeof b);
#pragma unroll
    for (int j = 0; j < 4; j++)
        x.pairs[j] = __hmax2(x.pairs[j], y.pairs[j]);
    memcpy(&a, &x, sizeof a);
    return a;
}

// Only the first row and column overhang. There the centre is read twice, which changes nothing.
template <typename T> __device__ __forceinline__ void pool_fixed(const T *in, T *out) {
    constexpr int PIXEL = CHANNELS * sizeof(half) / sizeof(T), ROW = IN_SIDE * PIXEL;
    const int x = blockIdx.x * blockDim.y + threadIdx.y;
    const int y = blockIdx.y * blockDim.z + threadIdx.z, image = blockIdx.z;
    const T *centre = in + ((image * IN_SIDE + y * STRIDE) * ROW + x * STRIDE * PIXEL +
                            threadIdx.x);
    const int rows[WINDOW] = {y > 0 ? -ROW : 0, 0, ROW};
    const int cols[WINDOW] = {x > 0 ? -PIXEL : 0, 0, PIXEL};
    T best = *centre;
#pragma unroll
    for (int r = 0; r < WINDOW; r++)
#pragma unroll
        for (int c = 0; c < WINDOW; c++)
            if (r != 1 || c != 1)
                best = larger(best, centre[rows[r] + cols[c]]);
    out[((image * OUT_SIDE + y) * OUT_SIDE + x) * PIXEL + threadIdx.x] = best;
}

// A fixed shape and a 3-D grid, which leave no divisions and no loops.
__global__ void pool_3_fixed_shape(const half *__restrict__ in, half *__restrict__ out) {
    pool_fixed(in, out);
}

// Each thread takes eight channels, 16 bytes at a time.
__global__ void pool_4_vectors(const uint4 *__restrict__ in, uint4 *__restrict__ out) {
    pool_fixed(in, out);
}

int main(int argc, char **argv) {
    // Pairs of halves between -2 and 2: the top bit of each exponent is clear.
    std::vector<uint32_t> host_in(INPUTS / 2);
    for (uint32_t &pair : host_in)
        pair = random_bits() & 0xbfffbfffu;
    DeviceArray<uint32_t> in(host_in);
    DeviceArray<half> out(OUTPUTS);

    Ladder<half> ladder(argc, argv, out, EXACT);
    ladder.expect_sample(100000, [&](size_t i) {
        const int channel = i % CHANNELS, pixel = i / CHANNELS;
        const int x = pixel % OUT_SIDE, y = pixel / OUT_SIDE % OUT_SIDE;
        const int image = pixel / OUT_SIDE / OUT_SIDE;
        double best = -INFINITY;
        for (int r = 0; r < WINDOW; r++)
            for (int c = 0; c < WINDOW; c++) {
                const int row = y * STRIDE - PAD + r, col = x * STRIDE - PAD + c;
                if (row < 0 || row >= IN_SIDE || col < 0 || col >= IN_SIDE)
                    continue;
                const int at = ((image * IN_SIDE + row) * IN_SIDE + col) * CHANNELS + channel;
                __half_raw raw;
                raw.x = uint16_t(host_in[at / 2] >> (at % 2 * 16));
                best = std::max(best, to_double(half(raw)));
            }
        return best;
    });

    const Shape shape = {IN_SIDE, OUT_SIDE, CHANNELS, WINDOW, STRIDE, PAD};
    const half *halves = (const half *)in.data;
    const dim3 grid(OUT_SIDE / 4, OUT_SIDE, IMAGES), block(CHANNELS, 4, 1);
    const dim3 wide_grid(OUT_SIDE / 8, OUT_SIDE / 4, IMAGES), wide_block(CHANNELS / 8, 8, 4);
    RUNG(ladder, pool_1_by_pixel, OUTPUTS / THREADS, THREADS, halves, out.data, shape);
    RUNG(ladder, pool_2_by_channel, OUTPUTS / THREADS, THREADS, halves, out.data, shape);
    RUNG(ladder, pool_3_fixed_shape, grid, block, halves, out.data);
    RUNG(ladder, pool_4_vectors, wide_grid, wide_block, (const uint4 *)in.data, (uint4 *)out.data);
    return ladder.exit_status();
}
