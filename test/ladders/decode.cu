// Attention scores of one query against a long cache of keys in half precision.
#include "common.cuh"

constexpr int KEYS = 3 << 19;
constexpr int DIM = 128;
constexpr float SCALE = 0.08838835f; // 1 / sqrt(DIM)
constexpr int THREADS = 256;
constexpr int KEYS_PER_BLOCK = 128; // in the last rung

// One thread per key.
__global__ void decode_1_thread_per_key(const half *query, const half *keys, int dim,
                                        float *scores) {
    const int key = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int d = 0; d < dim; d++)
        sum += __half2float(query[d]) * __half2float(keys[key * dim + d]);
    scores[key] = sum * SCALE;
}

// One warp per key, whose lanes read neighbouring pairs of elements.
__global__ void decode_2_warp_per_key(const half2 *query, const half2 *keys, float *scores) {
    const unsigned key = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    float sum = 0;
#pragma unroll
    for (int d = 0; d < DIM / 2; d += 32) {
        const float2 q = __half22float2(query[d + lane]);
        const float2 k = __half22float2(keys[key * (DIM / 2) + d + lane]);
        sum += q.x * k.x + q.y * k.y;
    }
    sum = warp_sum(sum);
    if (lane == 0)
        scores[key] = sum * SCALE;
}

__device__ __forceinline__ void unpack(uint4 packed, float (&values)[8]) {
    const half *halves = (const half *)&packed;
#pragma unroll
    for (int j = 0; j < 8; j++)
        values[j] = __half2float(halves[j]);
}

// Sixteen lanes share eight keys, and load 16 bytes of each before they use any.
__global__ void decode_3_batched(const uint4 *__restrict__ query, const uint4 *__restrict__ keys,
                                 float *__restrict__ scores) {
    constexpr int LANES = DIM / 8, BATCH = KEYS_PER_BLOCK / (THREADS / LANES);
    const int lane = threadIdx.x % LANES;
    const int first = blockIdx.x * KEYS_PER_BLOCK + threadIdx.x / LANES * BATCH;
    uint4 packed[BATCH];
#pragma unroll
    for (int b = 0; b < BATCH; b++)
        packed[b] = keys[(first + b) * LANES + lane];
    float q[8], mine = 0;
    unpack(query[lane], q);
#pragma unroll
    for (int b = 0; b < BATCH; b++) {
        float k[8], sum = 0;
        unpack(packed[b], k);
#pragma unroll
        for (int j = 0; j < 8; j++)
            sum += q[j] * k[j];
        sum = warp_sum<LANES>(sum);
        if (lane == b)
            mine = sum;
    }
    if (lane < BATCH)
        scores[first + lane] = mine * SCALE;
}

int main(int argc, char **argv) {
    const auto host_query = random_reals<half>(DIM, -1, 1);
    const auto host_keys = random_halves(size_t(KEYS) * DIM);
    DeviceArray<half> query(host_query), keys(host_keys);
    DeviceArray<float> scores(KEYS);

    Ladder<float> ladder(argc, argv, scores, {1e-4, 1e-4});
    ladder.expect_sample(20000, [&](size_t key) {
        double sum = 0;
        for (int d = 0; d < DIM; d++)
            sum += to_double(host_query[d]) * to_double(host_keys[key * DIM + d]);
        return sum / sqrt(double(DIM));
    });

    RUNG(ladder, decode_1_thread_per_key, KEYS / THREADS, THREADS, query.data, keys.data, DIM,
         scores.data);
    RUNG(ladder, decode_2_warp_per_key, KEYS / (THREADS / 32), THREADS, (const half2 *)query.data,
         (const half2 *)keys.data, scores.data);
    RUNG(ladder, decode_3_batched, KEYS / KEYS_PER_BLOCK, THREADS, (const uint4 *)query.data,
         (const uint4 *)keys.data, scores.data);
    return ladder.exit_status();
}
