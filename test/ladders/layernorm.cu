// Layer normalisation of the rows of a float matrix, with a gain and a bias per column.
#include "common.cuh"

constexpr int ROWS = 65536;
constexpr int COLS = 1024;
constexpr float EPSILON = 1e-5f;

// One thread per row, in three passes.
__global__ void layernorm_1_thread_per_row(const float *in, const float *gain, const float *bias,
                                           float *out) {
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) * COLS;
    float sum = 0;
    for (int c = 0; c < COLS; c++)
        sum += in[row + c];
    const float mean = sum / COLS;
    float squares = 0;
    for (int c = 0; c < COLS; c++)
        squares += (in[row + c] - mean) * (in[row + c] - mean);
    const float scale = rsqrtf(squares / COLS + EPSILON);
    for (int c = 0; c < COLS; c++)
        out[row + c] = (in[row + c] - mean) * scale * gain[c] + bias[c];
}

__device__ float tree_sum(float value, float *scratch) {
    scratch[threadIdx.x] = value;
    __syncthreads();
    for (unsigned stride = blockDim.x / 2; stride > 0; stride /= 2) {
        if (threadIdx.x < stride)
            scratch[threadIdx.x] += scratch[threadIdx.x + stride];
        __syncthreads();
    }
    return scratch[0];
}

// One block per row and one thread per column, with tree sums in shared memory.
__global__ void layernorm_2_block_per_row(const float *in, const float *gain, const float *bias,
                                          float *out) {
    __shared__ float sums[COLS], squares[COLS];
    const int i = blockIdx.x * COLS + threadIdx.x;
    const float value = in[i];
    const float centred = value - tree_sum(value, sums) / COLS;
    const float scale = rsqrtf(tree_sum(centred * centred, squares) / COLS + EPSILON);
    out[i] = centred * scale * gain[threadIdx.x] + bias[threadIdx.x];
}

// For a block of 32 warps.
__device__ float shuffle_sum(float value, float *scratch) {
    value = warp_sum(value);
    if (threadIdx.x % 32 == 0)
        scratch[threadIdx.x / 32] = value;
    __syncthreads();
    return warp_sum(scratch[threadIdx.x % 32]);
}

// Sums with shuffles, which leaves one barrier per sum.
__global__ void layernorm_3_shuffles(const float *in, const float *gain, const float *bias,
                                     float *out) {
    static_assert(COLS == 32 * 32, "one partial sum per lane");
    __shared__ float sums[32], squares[32];
    const int i = blockIdx.x * COLS + threadIdx.x;
    const float value = in[i];
    const float centred = value - shuffle_sum(value, sums) / COLS;
    const float scale = rsqrtf(shuffle_sum(centred * centred, squares) / COLS + EPSILON);
    out[i] = centred * scale * gain[threadIdx.x] + bias[threadIdx.x];
}

// One warp per row, which it loads 16 bytes at a time and keeps in registers.
__global__ void layernorm_4_warp_per_row(const float4 *__restrict__ in,
                                         const float4 *__restrict__ gain,
                                         const float4 *__restrict__ bias,
                                         float4 *__restrict__ out) {
    constexpr int PER_LANE = COLS / 4 / 32;
    const int lane = threadIdx.x % 32;
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * (COLS / 4);
    float4 x[PER_LANE];
    float sum = 0;
#pragma unroll
    for (int j = 0; j < PER_LANE; j++) {
        x[j] = in[row + j * 32 + lane];
        sum += x[j].x + x[j].y + x[j].z + x[j].w;
    }
    const float mean = warp_sum(sum) / COLS;
    float squares = 0;
#pragma unroll
    for (int j = 0; j < PER_LANE; j++) {
        x[j] = make_float4(x[j].x - mean, x[j].y - mean, x[j].z - mean, x[j].w - mean);
        squares += x[j].x * x[j].x + x[j].y * x[j].y + x[j].z * x[j].z + x[j].w * x[j].w;
    }
    const float scale = rsqrtf(warp_sum(squares) / COLS + EPSILON);
#pragma unroll
    for (int j = 0; j < PER_LANE; j++) {
        const float4 g = gain[j * 32 + lane], b = bias[j * 32 + lane];
        out[row + j * 32 + lane] =
            make_float4(x[j].x * scale * g.x + b.x, x[j].y * scale * g.y + b.y,
                        x[j].z * scale * g.z + b.z, x[j].w * scale * g.w + b.w);
    }
}

int main(int argc, char **argv) {
    const auto host_in = random_reals<float>(size_t(ROWS) * COLS, -1, 3);
    const auto host_gain = random_reals<float>(COLS, 0.5f, 1.5f);
    const auto host_bias = random_reals<float>(COLS, -1, 1);
    DeviceArray<float> in(host_in), gain(host_gain), bias(host_bias), out(host_in.size());

    Ladder<float> ladder(argc, argv, out, {1e-4, 1e-4});
    ladder.expect_sample(20000, [&](size_t i) {
        const float *row = &host_in[i / COLS * COLS];
        double mean = 0, variance = 0;
        for (int c = 0; c < COLS; c++)
            mean += double(row[c]) / COLS;
        for (int c = 0; c < COLS; c++)
            variance += (row[c] - mean) * (row[c] - mean) / COLS;
        return (host_in[i] - mean) / sqrt(variance + EPSILON) * host_gain[i % COLS] +
               host_bias[i % COLS];
    });

    RUNG(ladder, layernorm_1_thread_per_row, ROWS / 128, 128, in.data, gain.data, bias.data,
         out.data);
    RUNG(ladder, layernorm_2_block_per_row, ROWS, COLS, in.data, gain.data, bias.data, out.data);
    RUNG(ladder, layernorm_3_shuffles, ROWS, COLS, in.data, gain.data, bias.data, out.data);
    RUNG(ladder, layernorm_4_warp_per_row, ROWS / 4, 128, (const float4 *)in.data,
         (const float4 *)gain.data, (const float4 *)bias.data, (float4 *)out.data);
    return ladder.exit_status();
}
