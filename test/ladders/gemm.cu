// C = A B for square row-major matrices, with half inputs and a float result.
#include "common.cuh"

#include <cuda_pipeline.h>
#include <mma.h>

namespace wmma = nvcuda::wmma;

constexpr int N = 4096;
constexpr int TILE = 128; // a block's square of C, shared by 2 x 4 warps
constexpr int DEPTH = 32; // columns of A in shared memory at a time
constexpr int THREADS = 256;

using FragmentA = wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major>;
using FragmentB = wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major>;
using FragmentC = wmma::fragment<wmma::accumulator, 16, 16, 16, float>;

// The textbook kernel: 32x32 tiles in shared memory and one result per thread.
__global__ void gemm_1_tiled(const half *a, const half *b, float *c) {
    __shared__ float a_tile[32][32], b_tile[32][32];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int row = blockIdx.y * 32 + ty, col = blockIdx.x * 32 + tx;
    float sum = 0;
    for (int first = 0; first < N; first += 32) {
        a_tile[ty][tx] = __half2float(a[row * N + first + tx]);
        b_tile[ty][tx] = __half2float(b[(first + ty) * N + col]);
        __syncthreads();
        for (int k = 0; k < 32; k++)
            sum += a_tile[ty][k] * b_tile[k][tx];
        __syncthreads();
    }
    c[row * N + col] = sum;
}

// Tensor cores: each warp computes one 16x16 fragment straight from global memory.
__global__ void gemm_2_wmma(const half *a, const half *b, float *c) {
    const int warp = threadIdx.x / 32;
    const int row = (blockIdx.y * 2 + warp / 2) * 16, col = (blockIdx.x * 2 + warp % 2) * 16;
    FragmentC sum;
    wmma::fill_fragment(sum, 0.0f);
    for (int k = 0; k < N; k += 16) {
        FragmentA left;
        FragmentB right;
        wmma::load_matrix_sync(left, a + row * N + k, N);
        wmma::load_matrix_sync(right, b + k * N + col, N);
        wmma::mma_sync(sum, left, right, sum);
    }
    wmma::store_matrix_sync(c + row * N + col, sum, N, wmma::mem_row_major);
}

template <bool ASYNC> __device__ __forceinline__ void copy_16_bytes(half *to, const half *from) {
    if (ASYNC)
        __pipeline_memcpy_async(to, from, 16);
    else
        *(uint4 *)to = *(const uint4 *)from;
}

// The parts of A and B that a block needs for DEPTH steps along k.
template <int PAD> struct __align__(32) Stage {
    half left[TILE][DEPTH + PAD];
    half right[DEPTH][TILE + PAD];

    template <bool ASYNC>
    __device__ __forceinline__ void load(const half *a, const half *b, int k) {
#pragma unroll
        for (int pass = 0; pass < TILE * DEPTH / 8 / THREADS; pass++) {
            const unsigned i = (pass * THREADS + threadIdx.x) * 8;
            copy_16_bytes<ASYNC>(&left[i / DEPTH][i % DEPTH],
                                 &a[(blockIdx.y * TILE + i / DEPTH) * N + k + i % DEPTH]);
            copy_16_bytes<ASYNC>(&right[i / TILE][i % TILE],
                                 &b[(k + i / TILE) * N + blockIdx.x * TILE + i % TILE]);
        }
    }
};

// A warp's 64x32 part of the block's tile.
struct WarpTile {
    FragmentC sums[4][2];
    const int row = threadIdx.x / 32 / 4 * 64, col = threadIdx.x / 32 % 4 * 32;

    __device__ __forceinline__ WarpTile() {
#pragma unroll
        for (int i = 0; i < 8; i++)
            wmma::fill_fragment(sums[i / 2][i % 2], 0.0f);
    }

    template <int PAD> __device__ __forceinline__ void add_product(const Stage<PAD> &stage) {
#pragma unroll
        for (int k = 0; k < DEPTH; k += 16) {
            FragmentB right[2];
            wmma::load_matrix_sync(right[0], &stage.right[k][col], TILE + PAD);
            wmma::load_matrix_sync(right[1], &stage.right[k][col + 16], TILE + PAD);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                FragmentA left;
                wmma::load_matrix_sync(left, &stage.left[row + i * 16][k], DEPTH + PAD);
                wmma::mma_sync(sums[i][0], left, right[0], sums[i][0]);
                wmma::mma_sync(sums[i][1], left, right[1], sums[i][1]);
            }
        }
    }

    __device__ __forceinline__ void store(float *c) const {
        float *corner = c + (blockIdx.y * TILE + row) * N + blockIdx.x * TILE + col;
#pragma unroll
        for (int i = 0; i < 8; i++)
            wmma::store_matrix_sync(corner + i / 2 * 16 * N + i % 2 * 16, sums[i / 2][i % 2], N,
                                    wmma::mem_row_major);
    }
};

template <int PAD>
__device__ __forceinline__ void staged_gemm(const half *a, const half *b, float *c) {
    __shared__ Stage<PAD> stage;
    WarpTile tile;
    for (int k = 0; k < N; k += DEPTH) {
        stage.template load<false>(a, b, k);
        __syncthreads();
        tile.add_product(stage);
        __syncthreads();
    }
    tile.store(c);
}

// Stages the inputs of a 128x128 tile in shared memory, and gives each warp eight fragments.
__global__ void __launch_bounds__(THREADS, 2)
    gemm_3_staged(const half *a, const half *b, float *c) {
    staged_gemm<0>(a, b, c);
}

// Pads the rows of the shared tiles by 16 bytes.
__global__ void __launch_bounds__(THREADS, 2)
    gemm_4_padded(const half *a, const half *b, float *c) {
    staged_gemm<8>(a, b, c);
}

// Copies the next stage asynchronously while it multiplies this one.
__global__ void __launch_bounds__(THREADS, 2)
    gemm_5_pipelined(const half *a, const half *b, float *c) {
    __shared__ Stage<8> stages[2];
    WarpTile tile;
    stages[0].load<true>(a, b, 0);
    __pipeline_commit();
    for (int step = 0; step < N / DEPTH; step++) {
        __pipeline_wait_prior(0);
        __syncthreads(); // this stage has arrived, and every warp has finished with the other
        if (step + 1 < N / DEPTH) {
            stages[(step + 1) % 2].load<true>(a, b, (step + 1) * DEPTH);
            __pipeline_commit();
        }
        tile.add_product(stages[step % 2]);
    }
    tile.store(c);
}

int main(int argc, char **argv) {
    const auto host_a = random_reals<half>(size_t(N) * N, -1, 1);
    const auto host_b = random_reals<half>(size_t(N) * N, -1, 1);
    DeviceArray<half> a(host_a), b(host_b);
    DeviceArray<float> c(size_t(N) * N);

    Ladder<float> ladder(argc, argv, c, {1e-2, 1e-3});
    ladder.expect_sample(4000, [&](size_t i) {
        double sum = 0;
        for (size_t k = 0; k < N; k++)
            sum += to_double(host_a[i / N * N + k]) * to_double(host_b[k * N + i % N]);
        return sum;
    });

    const dim3 small_tiles(N / 32, N / 32), tiles(N / TILE, N / TILE);
    RUNG(ladder, gemm_1_tiled, small_tiles, dim3(32, 32), a.data, b.data, c.data);
    RUNG(ladder, gemm_2_wmma, small_tiles, 128, a.data, b.data, c.data);
    RUNG(ladder, gemm_3_staged, tiles, THREADS, a.data, b.data, c.data);
    RUNG(ladder, gemm_4_padded, tiles, THREADS, a.data, b.data, c.data);
    RUNG(ladder, gemm_5_pipelined, tiles, THREADS, a.data, b.data, c.data);
    return ladder.exit_status();
}
