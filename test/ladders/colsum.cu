// Sums the columns of a tall matrix of halves into floats, as for the gradient of a bias.
#include "common.cuh"

constexpr int ROWS = 32768;
constexpr int COLS = 4096;
constexpr int THREADS = 256;
constexpr int BANDS = 32; // blocks that share a column in the last two rungs

// One thread walks down each column.
__global__ void colsum_1_thread_per_column(const half *in, int rows, int cols, float *sums) {
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int row = 0; row < rows; row++)
        sum += __half2float(in[row * cols + col]);
    sums[col] = sum;
}

// One thread per element, which adds it to the sum of its column.
__global__ void colsum_2_thread_per_element(const half *in, int cols, float *sums) {
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&sums[col], __half2float(in[blockIdx.y * cols + col]));
}

// Each thread sums its share of a column in a register, and adds that once.
__global__ void colsum_3_partial_sums(const half *in, int rows, int cols, float *sums) {
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int row = blockIdx.y; row < rows; row += gridDim.y)
        sum += __half2float(in[row * cols + col]);
    atomicAdd(&sums[col], sum);
}

__device__ __forceinline__ void unpack(uint4 packed, float (&values)[8]) {
    const half *halves = (const half *)&packed;
#pragma unroll
    for (int j = 0; j < 8; j++)
        values[j] = __half2float(halves[j]);
}

// Each thread loads eight columns at a time from several rows, and a block's warps share the rows.
__global__ void __launch_bounds__(THREADS, 4)
    colsum_4_vectors(const uint4 *__restrict__ in, float *__restrict__ sums) {
    constexpr int WARPS = THREADS / 32, BATCH = 8, STEP = BANDS * WARPS;
    static_assert(ROWS % (BATCH * STEP) == 0, "whole batches");
    __shared__ float partial[WARPS][THREADS];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    float sum[8] = {};
    for (int row = blockIdx.y * WARPS + warp; row < ROWS; row += BATCH * STEP) {
        uint4 packed[BATCH];
#pragma unroll
        for (int b = 0; b < BATCH; b++)
            packed[b] = in[(row + b * STEP) * (COLS / 8) + blockIdx.x * 32 + lane];
#pragma unroll
        for (int b = 0; b < BATCH; b++) {
            float values[8];
            unpack(packed[b], values);
#pragma unroll
            for (int j = 0; j < 8; j++)
                sum[j] += values[j];
        }
    }
#pragma unroll
    for (int j = 0; j < 8; j++)
        partial[warp][lane * 8 + j] = sum[j];
    __syncthreads();
    float total = 0;
    for (int w = 0; w < WARPS; w++)
        total += partial[w][threadIdx.x];
    atomicAdd(&sums[blockIdx.x * THREADS + threadIdx.x], total);
}

int main(int argc, char **argv) {
    const auto host_in = random_halves(size_t(ROWS) * COLS);
    DeviceArray<half> in(host_in);
    DeviceArray<float> sums(COLS);

    Ladder<float> ladder(argc, argv, sums, {2e-2, 1e-4});
    ladder.expect_sample(100, [&](size_t col) {
        double sum = 0;
        for (size_t row = 0; row < ROWS; row++)
            sum += to_double(host_in[row * COLS + col]);
        return sum;
    });

    const dim3 by_row(COLS / THREADS, ROWS), by_band(COLS / THREADS, BANDS);
    RUNG(ladder, colsum_1_thread_per_column, COLS / THREADS, THREADS, in.data, ROWS, COLS,
         sums.data);
    ACCUMULATING_RUNG(ladder, colsum_2_thread_per_element, by_row, THREADS, in.data, COLS,
                      sums.data);
    ACCUMULATING_RUNG(ladder, colsum_3_partial_sums, by_band, THREADS, in.data, ROWS, COLS,
                      sums.data);
    ACCUMULATING_RUNG(ladder, colsum_4_vectors, by_band, THREADS, (const uint4 *)in.data,
                      sums.data);
    return ladder.exit_status();
}
