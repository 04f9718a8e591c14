// Each output row reads much of a table that fits in L2 but not in L1. The slow kernel fetches the
// data once for each row. The fixed kernel uses each fetch for sixteen rows.
#include "common.cuh"

constexpr int TABLE = 1 << 18;

template <int ROWS> __device__ void correlate(const float4 *table, float *out) {
    float sums[ROWS] = {};
#pragma unroll 8
    for (int i = 0; i < TABLE / 8; i += blockDim.x) {
        float4 four = __ldcg(table + (blockIdx.x * 4096 + i) % TABLE + threadIdx.x);
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            sums[row] =
                (((sums[row] * 0.5f + four.x) * 0.25f + four.y) * (0.01f * row + 0.1f) + four.z) *
                    0.75f +
                four.w;
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        out[(blockIdx.x * ROWS + row) * blockDim.x + threadIdx.x] = sums[row];
}

__global__ void l2_bound_slow(const float4 *table, float *out) { correlate<1>(table, out); }
__global__ void l2_bound_fixed(const float4 *table, float *out) { correlate<16>(table, out); }

void run_l2_bound() {
    Buffer<float4> table(TABLE);
    Buffer<float> out(65536 * 256);
    l2_bound_slow<<<65536, 256>>>(table, out);
    l2_bound_fixed<<<65536 / 16, 256>>>(table, out);
}
