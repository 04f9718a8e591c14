// Multiplies two matrices, of which A is stored transposed. The slow kernel is well tiled, but uses
// FP32 FMAs. The fixed kernel uses the tensor cores, with FP16 inputs.
#include "common.cuh"
#include <mma.h>

constexpr int N = 4096, TILE = 128, DEPTH = 16;

__global__ void __launch_bounds__(256, 2)
    no_tensor_cores_slow(const float4 *a, const float4 *b, float4 *c) {
    __shared__ float4 as[DEPTH][TILE / 4], bs[DEPTH][TILE / 4];
    float4 sums[8][2] = {};
    int x = threadIdx.x % 16, y = threadIdx.x / 16;
    for (int k = 0; k < N; k += DEPTH) {
        for (int i = threadIdx.x; i < DEPTH * TILE / 4; i += 256) {
            as[i / 32][i % 32] = a[(k + i / 32) * N / 4 + blockIdx.y * 32 + i % 32];
            bs[i / 32][i % 32] = b[(k + i / 32) * N / 4 + blockIdx.x * 32 + i % 32];
        }
        __syncthreads();
#pragma unroll
        for (int d = 0; d < DEPTH; d++) {
            float4 left[] = {as[d][y], as[d][y + 16]}, right[] = {bs[d][x], bs[d][x + 16]};
#pragma unroll
            for (int i = 0; i < 16; i++) {
                float factor = ((float *)left)[i / 2];
                float4 &sum = sums[i / 2][i % 2], by = right[i % 2];
                sum = {sum.x + factor * by.x, sum.y + factor * by.y, sum.z + factor * by.z,
                       sum.w + factor * by.w};
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 16; i++)
        c[(blockIdx.y * TILE + i / 8 * 64 + y * 4 + i / 2 % 4) * N / 4 + blockIdx.x * 32 +
          i % 2 * 16 + x] = sums[i / 2][i % 2];
}

__global__ void __launch_bounds__(256, 2)
    no_tensor_cores_fixed(const uint4 *a, const uint4 *b, float *c) {
    using namespace nvcuda::wmma;
    constexpr int STEP = 64, PITCH = TILE + 8;
    __shared__ __align__(32) half as[STEP][PITCH], bs[STEP][PITCH];
    fragment<accumulator, 16, 16, 16, float> sums[4][2];
    int top = threadIdx.x / 128 * 64, left = threadIdx.x / 32 % 4 * 32;
#pragma unroll
    for (int i = 0; i < 8; i++)
        fill_fragment(sums[i / 2][i % 2], 0);
    for (int k = 0; k < N; k += STEP) {
#pragma unroll
        for (int j = 0; j < STEP * 16; j += 256) {
            int i = j + threadIdx.x;
            *(uint4 *)&as[i / 16][i % 16 * 8] = a[(k + i / 16) * N / 8 + blockIdx.y * 16 + i % 16];
            *(uint4 *)&bs[i / 16][i % 16 * 8] = b[(k + i / 16) * N / 8 + blockIdx.x * 16 + i % 16];
        }
        __syncthreads();
#pragma unroll
        for (int d = 0; d < STEP; d += 16) {
            fragment<matrix_a, 16, 16, 16, half, col_major> from_a;
            fragment<matrix_b, 16, 16, 16, half, row_major> from_b[2];
            load_matrix_sync(from_b[0], &bs[d][left], PITCH);
            load_matrix_sync(from_b[1], &bs[d][left + 16], PITCH);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                load_matrix_sync(from_a, &as[d][top + 16 * i], PITCH);
                mma_sync(sums[i][0], from_a, from_b[0], sums[i][0]);
                mma_sync(sums[i][1], from_a, from_b[1], sums[i][1]);
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 8; i++)
        store_matrix_sync(c + (blockIdx.y * TILE + top + i / 2 * 16) * N + blockIdx.x * TILE +
                              left + i % 2 * 16,
                          sums[i / 2][i % 2], N, mem_row_major);
}

void run_no_tensor_cores() {
    Buffer<float> a(N * N), b(N * N), c(N * N);
    no_tensor_cores_slow<<<dim3(N / TILE, N / TILE), 256>>>((float4 *)a.data, (float4 *)b.data,
                                                            (float4 *)c.data);
    no_tensor_cores_fixed<<<dim3(N / TILE, N / TILE), 256>>>((uint4 *)a.data, (uint4 *)b.data, c);
}
