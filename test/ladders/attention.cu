// Attention without a mask, softmax(Q K' / sqrt(DIM)) V, on half tensors of [head][token][DIM].
#include "common.cuh"

constexpr int HEADS = 96;
constexpr int TOKENS = 1024;
constexpr int DIM = 64;
constexpr int MAX_DIM = 128;
constexpr int TILE = 64; // keys in shared memory at a time, and queries per block with mma
constexpr int THREADS = 128;

// One thread per query with an online softmax, for any head size up to MAX_DIM.
__global__ void attention_1_any_size(const half *q, const half *k, const half *v, half *out,
                                     int dim, float scale) {
    const int head = blockIdx.y * TOKENS * dim;
    const int row = head + (blockIdx.x * blockDim.x + threadIdx.x) * dim;
    float query[MAX_DIM], sum[MAX_DIM];
    for (int d = 0; d < dim; d++) {
        query[d] = __half2float(q[row + d]) * scale;
        sum[d] = 0;
    }
    float peak = -INFINITY, total = 0;
    for (int key = 0; key < TOKENS; key++) {
        float score = 0;
        for (int d = 0; d < dim; d++)
            score += query[d] * __half2float(k[head + key * dim + d]);
        const float new_peak = fmaxf(peak, score);
        const float decay = __expf(peak - new_peak), weight = __expf(score - new_peak);
        for (int d = 0; d < dim; d++)
            sum[d] = sum[d] * decay + weight * __half2float(v[head + key * dim + d]);
        total = total * decay + weight;
        peak = new_peak;
    }
    for (int d = 0; d < dim; d++)
        out[row + d] = __float2half(sum[d] / total);
}

// Fixes the head size so that the arrays are registers, and stages K and V in shared memory.
__global__ void attention_2_registers(const half *q, const half *k, const half *v, half *out,
                                      float scale) {
    __shared__ __align__(16) float keys[TILE * DIM];
    __shared__ __align__(16) float values[TILE * DIM];
    const int head = blockIdx.y * TOKENS * DIM;
    const int row = head + (blockIdx.x * THREADS + threadIdx.x) * DIM;
    float query[DIM], sum[DIM];
#pragma unroll
    for (int d = 0; d < DIM; d++) {
        query[d] = __half2float(q[row + d]) * scale;
        sum[d] = 0;
    }
    float peak = -INFINITY, total = 0;
    for (int first = 0; first < TOKENS; first += TILE) {
        for (int i = threadIdx.x; i < TILE * DIM; i += THREADS) {
            keys[i] = __half2float(k[head + first * DIM + i]);
            values[i] = __half2float(v[head + first * DIM + i]);
        }
        __syncthreads();
        for (int key = 0; key < TILE; key++) {
            float score = 0;
#pragma unroll
            for (int d = 0; d < DIM; d++)
                score += query[d] * keys[key * DIM + d];
            const float new_peak = fmaxf(peak, score);
            const float decay = __expf(peak - new_peak), weight = __expf(score - new_peak);
#pragma unroll
            for (int d = 0; d < DIM; d++)
                sum[d] = sum[d] * decay + weight * values[key * DIM + d];
            total = total * decay + weight;
            peak = new_peak;
        }
        __syncthreads();
    }
#pragma unroll
    for (int d = 0; d < DIM; d++)
        out[row + d] = __float2half(sum[d] / total);
}

// c += a b, where a is 16x16 and b is 16x8.
__device__ __forceinline__ void mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0,
                                    uint32_t b1) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// Loads four 8x8 matrices. Lane 8 i + j gives the address of row j of matrix i.
__device__ __forceinline__ void load_matrices(uint32_t (&m)[4], const half *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                 : "r"(uint32_t(__cvta_generic_to_shared(row)))
                 : "memory");
}

__device__ __forceinline__ void load_matrices_transposed(uint32_t (&m)[4], const half *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                 : "r"(uint32_t(__cvta_generic_to_shared(row)))
                 : "memory");
}

__device__ __forceinline__ uint32_t pack_halves(float low, float high) {
    const half2 pair = __floats2half2_rn(low, high);
    uint32_t bits;
    memcpy(&bits, &pair, sizeof bits);
    return bits;
}

// Each warp owns 16 queries. Of every 16x8 accumulator, a lane holds two adjacent columns of row
// lane / 4 (elements 0 and 1) and of the row 8 below it (elements 2 and 3).
template <int PITCH>
__device__ __forceinline__ void flash_attention(const half *q, const half *k, const half *v,
                                                half *out, float scale) {
    __shared__ __align__(16) half keys[TILE][PITCH];
    __shared__ __align__(16) half values[TILE][PITCH];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int head = blockIdx.y * TOKENS * DIM;
    const int corner = head + (blockIdx.x * TILE + warp * 16 + lane / 4) * DIM + lane % 4 * 2;

    uint32_t query[DIM / 16][4];
#pragma unroll
    for (int d = 0; d < DIM / 16; d++)
#pragma unroll
        for (int i = 0; i < 4; i++)
            query[d][i] = *(const uint32_t *)&q[corner + i % 2 * 8 * DIM + d * 16 + i / 2 * 8];

    float sum[DIM / 8][4] = {}, peak[2] = {-INFINITY, -INFINITY}, total[2] = {};
    for (int first = 0; first < TOKENS; first += TILE) {
#pragma unroll
        for (int pass = 0; pass < TILE * DIM / 8 / THREADS; pass++) {
            const int i = (pass * THREADS + threadIdx.x) * 8;
            *(uint4 *)&keys[i / DIM][i % DIM] = *(const uint4 *)&k[head + first * DIM + i];
            *(uint4 *)&values[i / DIM][i % DIM] = *(const uint4 *)&v[head + first * DIM + i];
        }
        __syncthreads();

        float score[TILE / 8][4] = {};
#pragma unroll
        for (int d = 0; d < DIM / 32; d++)
#pragma unroll
            for (int n = 0; n < TILE / 8; n++) {
                uint32_t b[4];
                load_matrices(b, &keys[n * 8 + lane % 8][d * 32 + lane / 8 * 8]);
                mma(score[n], query[2 * d], b[0], b[1]);
                mma(score[n], query[2 * d + 1], b[2], b[3]);
            }

        uint32_t weights[TILE / 16][4];
#pragma unroll
        for (int r = 0; r < 2; r++) {
            float new_peak = peak[r];
#pragma unroll
            for (int n = 0; n < TILE / 8; n++)
                new_peak = fmaxf(new_peak, fmaxf(score[n][2 * r], score[n][2 * r + 1]));
            new_peak = fmaxf(new_peak, __shfl_xor_sync(ALL_LANES, new_peak, 1));
            new_peak = fmaxf(new_peak, __shfl_xor_sync(ALL_LANES, new_peak, 2));
            const float decay = __expf((peak[r] - new_peak) * scale);
            peak[r] = new_peak;
            total[r] *= decay;
#pragma unroll
            for (int d = 0; d < DIM / 8; d++) {
                sum[d][2 * r] *= decay;
                sum[d][2 * r + 1] *= decay;
            }
#pragma unroll
            for (int n = 0; n < TILE / 8; n++) {
                const float left = __expf((score[n][2 * r] - new_peak) * scale);
                const float right = __expf((score[n][2 * r + 1] - new_peak) * scale);
                total[r] += left + right;
                weights[n / 2][n % 2 * 2 + r] = pack_halves(left, right);
            }
        }

#pragma unroll
        for (int n = 0; n < TILE / 16; n++)
#pragma unroll
            for (int d = 0; d < DIM / 16; d++) {
                uint32_t b[4];
                load_matrices_transposed(b, &values[n * 16 + lane % 16][d * 16 + lane / 16 * 8]);
                mma(sum[2 * d], weights[n], b[0], b[1]);
                mma(sum[2 * d + 1], weights[n], b[2], b[3]);
            }
        __syncthreads();
    }

#pragma unroll
    for (int r = 0; r < 2; r++) {
        const float inverse = 1.0f / warp_sum<4>(total[r]);
#pragma unroll
        for (int d = 0; d < DIM / 8; d++)
            *(uint32_t *)&out[corner + r * 8 * DIM + d * 8] =
                pack_halves(sum[d][2 * r] * inverse, sum[d][2 * r + 1] * inverse);
    }
}

// Does both products on tensor cores.
__global__ void attention_3_mma(const half *q, const half *k, const half *v, half *out,
                                float scale) {
    flash_attention<DIM>(q, k, v, out, scale);
}

// Pads the rows of the shared tiles by 16 bytes.
__global__ void attention_4_padded(const half *q, const half *k, const half *v, half *out,
                                   float scale) {
    flash_attention<DIM + 8>(q, k, v, out, scale);
}

int main(int argc, char **argv) {
    const size_t count = size_t(HEADS) * TOKENS * DIM;
    const float scale = 1.0f / sqrtf(DIM);
    const auto host_q = random_reals<half>(count, -2, 2);
    const auto host_k = random_reals<half>(count, -2, 2);
    const auto host_v = random_reals<half>(count, -1, 1);
    DeviceArray<half> q(host_q), k(host_k), v(host_v), out(count);

    Ladder<half> ladder(argc, argv, out, {5e-4, 2e-3});
    ladder.expect_sample(2000, [&](size_t i) {
        const size_t row = i / DIM * DIM, head = i / (TOKENS * DIM) * (TOKENS * DIM);
        double sum = 0, total = 0;
        for (int key = 0; key < TOKENS; key++) {
            double score = 0;
            for (int d = 0; d < DIM; d++)
                score += to_double(host_q[row + d]) * to_double(host_k[head + key * DIM + d]);
            const double weight = exp(score * scale);
            sum += weight * to_double(host_v[head + key * DIM + i % DIM]);
            total += weight;
        }
        return sum / total;
    });

    const dim3 by_thread(TOKENS / THREADS, HEADS), by_tile(TOKENS / TILE, HEADS);
    RUNG(ladder, attention_1_any_size, by_thread, THREADS, q.data, k.data, v.data, out.data, DIM,
         scale);
    RUNG(ladder, attention_2_registers, by_thread, THREADS, q.data, k.data, v.data, out.data,
         scale);
    RUNG(ladder, attention_3_mma, by_tile, THREADS, q.data, k.data, v.data, out.data, scale);
    RUNG(ladder, attention_4_padded, by_tile, THREADS, q.data, k.data, v.data, out.data, scale);
    return ladder.exit_status();
}
