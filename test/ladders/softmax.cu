// Softmax over each row of a float matrix.
#include "common.cuh"

constexpr int ROWS = 16384;
constexpr int COLS = 4096;
constexpr int QUADS = COLS / 4;
constexpr int THREADS = 256;

// One thread per row: finds the maximum, writes the exponentials, then scales them.
__global__ void softmax_1_thread_per_row(const float *in, float *out) {
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) * COLS;
    float top = -INFINITY;
    for (int c = 0; c < COLS; c++)
        top = fmaxf(top, in[row + c]);
    float sum = 0;
    for (int c = 0; c < COLS; c++) {
        const float e = __expf(in[row + c] - top);
        out[row + c] = e;
        sum += e;
    }
    const float scale = 1 / sum;
    for (int c = 0; c < COLS; c++)
        out[row + c] *= scale;
}

__device__ __forceinline__ float warp_max(float value) {
#pragma unroll
    for (int offset = 16; offset > 0; offset /= 2)
        value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, offset));
    return value;
}

__device__ __forceinline__ float max_of(float4 v) {
    return fmaxf(fmaxf(v.x, v.y), fmaxf(v.z, v.w));
}

__device__ __forceinline__ float sum_of(float4 v) { return (v.x + v.y) + (v.z + v.w); }

__device__ __forceinline__ float4 exp_below(float4 v, float top) {
    return make_float4(__expf(v.x - top), __expf(v.y - top), __expf(v.z - top), __expf(v.w - top));
}

__device__ __forceinline__ float4 scaled(float4 v, float scale) {
    return make_float4(v.x * scale, v.y * scale, v.z * scale, v.w * scale);
}

// The same three passes by one warp per row, 16 bytes per lane at a time.
__global__ void softmax_2_warp_per_row(const float4 *__restrict__ in, float4 *__restrict__ out) {
    const int lane = threadIdx.x % 32;
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * QUADS;
    float top = -INFINITY;
    for (int c = lane; c < QUADS; c += 32)
        top = fmaxf(top, max_of(in[row + c]));
    top = warp_max(top);
    float sum = 0;
    for (int c = lane; c < QUADS; c += 32) {
        const float4 e = exp_below(in[row + c], top);
        out[row + c] = e;
        sum += sum_of(e);
    }
    const float scale = 1 / warp_sum(sum);
    for (int c = lane; c < QUADS; c += 32)
        out[row + c] = scaled(out[row + c], scale);
}

// Finds the maximum and the sum in one pass, and writes each result once in a second.
__global__ void softmax_3_online(const float4 *__restrict__ in, float4 *__restrict__ out) {
    const int lane = threadIdx.x % 32;
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * QUADS;
    float lane_top = -INFINITY, sum = 0;
    for (int c = lane; c < QUADS; c += 32) {
        const float4 x = in[row + c];
        const float next = fmaxf(lane_top, max_of(x));
        sum = sum * __expf(lane_top - next) + sum_of(exp_below(x, next));
        lane_top = next;
    }
    const float top = warp_max(lane_top);
    const float scale = 1 / warp_sum(sum * __expf(lane_top - top));
    for (int c = lane; c < QUADS; c += 32)
        out[row + c] = scaled(exp_below(in[row + c], top), scale);
}

// One block per row, which it reads once and keeps in registers.
__global__ void softmax_4_registers(const float4 *__restrict__ in, float4 *__restrict__ out) {
    constexpr int PER_THREAD = QUADS / THREADS, WARPS = THREADS / 32;
    __shared__ float tops[WARPS], sums[WARPS];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int first = blockIdx.x * QUADS + threadIdx.x;
    float4 x[PER_THREAD];
    float top = -INFINITY;
#pragma unroll
    for (int j = 0; j < PER_THREAD; j++) {
        x[j] = in[first + j * THREADS];
        top = fmaxf(top, max_of(x[j]));
    }
    top = warp_max(top);
    float sum = 0;
#pragma unroll
    for (int j = 0; j < PER_THREAD; j++) {
        x[j] = exp_below(x[j], top);
        sum += sum_of(x[j]);
    }
    sum = warp_sum(sum);
    if (lane == 0) {
        tops[warp] = top;
        sums[warp] = sum;
    }
    __syncthreads();
    const float other_top = tops[lane % WARPS];
    const float row_top = warp_max(other_top);
    const float row_sum = warp_sum<WARPS>(sums[lane % WARPS] * __expf(other_top - row_top));
    const float scale = __expf(top - row_top) / row_sum;
#pragma unroll
    for (int j = 0; j < PER_THREAD; j++)
        out[first + j * THREADS] = scaled(x[j], scale);
}

int main(int argc, char **argv) {
    const auto host_in = random_reals<float>(size_t(ROWS) * COLS, -4, 4);
    DeviceArray<float> in(host_in), out(host_in.size());

    Ladder<float> ladder(argc, argv, out, {1e-10, 3e-4});
    ladder.expect_sample(3000, [&](size_t i) {
        const float *row = &host_in[i / COLS * COLS];
        double sum = 0;
        for (int c = 0; c < COLS; c++)
            sum += exp(double(row[c]));
        return exp(double(host_in[i])) / sum;
    });

    const float4 *in4 = (const float4 *)in.data;
    float4 *out4 = (float4 *)out.data;
    RUNG(ladder, softmax_1_thread_per_row, ROWS / 64, 64, in.data, out.data);
    RUNG(ladder, softmax_2_warp_per_row, ROWS / 4, 128, in4, out4);
    RUNG(ladder, softmax_3_online, ROWS / 4, 128, in4, out4);
    RUNG(ladder, softmax_4_registers, ROWS, THREADS, in4, out4);
    return ladder.exit_status();
}
