// Embedding bags: for each feature of each sample, sums some rows of one large half table.
#include "common.cuh"

constexpr int TABLE_ROWS = 3 << 19;
constexpr int DIM = 128;
constexpr int BATCH = 4096;
constexpr int FEATURES = 24;
constexpr int BAG_SIZES[FEATURES] = {48, 40, 32, 24, 16, 12, 10, 8, 6, 6, 4, 4,
                                     3,  3,  2,  2,  2,  1,  1,  1, 1, 1, 1, 1};

// A feature's bags all have the same size, and their row numbers start at ids[first].
struct Feature {
    int first, size;
};

__device__ __forceinline__ void sum_column(const half *table, const int *ids, Feature feature,
                                           int sample, half *feature_out) {
    const int *bag = ids + feature.first + sample * feature.size;
    float sum = 0;
#pragma unroll 4
    for (int j = 0; j < feature.size; j++)
        sum += __half2float(table[bag[j] * DIM + threadIdx.x]);
    feature_out[sample * DIM + threadIdx.x] = __float2half(sum);
}

// One block per feature walks through the batch, with one thread per column of eight bags.
__global__ void __launch_bounds__(1024, 2)
    embedding_1_block_per_feature(const half *__restrict__ table, const int *__restrict__ ids,
                                  const Feature *__restrict__ features, half *__restrict__ out) {
    const Feature feature = features[blockIdx.x];
    for (int sample = threadIdx.y; sample < BATCH; sample += blockDim.y)
        sum_column(table, ids, feature, sample, out + blockIdx.x * BATCH * DIM);
}

// Splits each feature among the same number of blocks, enough to fill every SM once.
__global__ void __launch_bounds__(1024, 2)
    embedding_2_split_batch(const half *__restrict__ table, const int *__restrict__ ids,
                            const Feature *__restrict__ features, half *__restrict__ out) {
    const Feature feature = features[blockIdx.y];
    for (int sample = blockIdx.x * blockDim.y + threadIdx.y; sample < BATCH;
         sample += gridDim.x * blockDim.y)
        sum_column(table, ids, feature, sample, out + blockIdx.y * BATCH * DIM);
}

// Many small blocks of four bags each, which go to whichever SM is free.
__global__ void embedding_3_small_blocks(const half *__restrict__ table,
                                         const int *__restrict__ ids,
                                         const Feature *__restrict__ features,
                                         half *__restrict__ out) {
    sum_column(table, ids, features[blockIdx.y], blockIdx.x * blockDim.y + threadIdx.y,
               out + blockIdx.y * BATCH * DIM);
}

// Sixteen lanes per bag, each of which loads 16 bytes of a row at a time.
__global__ void embedding_4_vectors(const uint4 *__restrict__ table, const int *__restrict__ ids,
                                    const Feature *__restrict__ features,
                                    uint4 *__restrict__ out) {
    const Feature feature = features[blockIdx.y];
    const int sample = blockIdx.x * blockDim.y + threadIdx.y;
    const int *bag = ids + feature.first + sample * feature.size;
    float2 sums[4] = {};
    half2 pairs[4];
#pragma unroll 4
    for (int j = 0; j < feature.size; j++) {
        const uint4 bits = table[bag[j] * (DIM / 8) + threadIdx.x];
        memcpy(pairs, &bits, sizeof bits);
#pragma unroll
        for (int p = 0; p < 4; p++) {
            sums[p].x += __low2float(pairs[p]);
            sums[p].y += __high2float(pairs[p]);
        }
    }
#pragma unroll
    for (int p = 0; p < 4; p++)
        pairs[p] = __float22half2_rn(sums[p]);
    uint4 result;
    memcpy(&result, pairs, sizeof result);
    out[(blockIdx.y * BATCH + sample) * (DIM / 8) + threadIdx.x] = result;
}

int main(int argc, char **argv) {
    // Pairs of halves of either sign, with magnitudes from 1/8 up to 2.
    std::vector<uint32_t> host_table(size_t(TABLE_ROWS) * DIM / 2);
    for (uint32_t &pair : host_table)
        pair = (random_bits() & 0x8fff8fffu) | 0x30003000u;
    std::vector<Feature> host_features;
    int lookups = 0;
    for (int size : BAG_SIZES) {
        host_features.push_back({lookups, size});
        lookups += size * BATCH;
    }
    const auto host_ids = random_integers<int>(lookups, 0, TABLE_ROWS);
    DeviceArray<uint32_t> table(host_table);
    DeviceArray<int> ids(host_ids);
    DeviceArray<Feature> features(host_features);
    DeviceArray<half> out(size_t(FEATURES) * BATCH * DIM);

    Ladder<half> ladder(argc, argv, out, {1e-4, 1e-3});
    ladder.expect_sample(20000, [&](size_t i) {
        const int column = i % DIM, sample = i / DIM % BATCH;
        const Feature feature = host_features[i / DIM / BATCH];
        double sum = 0;
        for (int j = 0; j < feature.size; j++) {
            const int at = host_ids[feature.first + sample * feature.size + j] * DIM + column;
            __half_raw raw;
            raw.x = uint16_t(host_table[at / 2] >> (at % 2 * 16));
            sum += to_double(half(raw));
        }
        return sum;
    });

    const half *halves = (const half *)table.data;
    const dim3 large(DIM, 8), split_grid(std::max(2 * sm_count() / FEATURES, 1), FEATURES);
    const dim3 small(DIM, 4), small_grid(BATCH / 4, FEATURES);
    const dim3 wide(DIM / 8, 16), wide_grid(BATCH / 16, FEATURES);
    RUNG(ladder, embedding_1_block_per_feature, FEATURES, large, halves, ids.data, features.data,
         out.data);
    RUNG(ladder, embedding_2_split_batch, split_grid, large, halves, ids.data, features.data,
         out.data);
    RUNG(ladder, embedding_3_small_blocks, small_grid, small, halves, ids.data, features.data,
         out.data);
    RUNG(ladder, embedding_4_vectors, wide_grid, wide, (const uint4 *)table.data, ids.data,
         features.data, (uint4 *)out.data);
    return ladder.exit_status();
}
