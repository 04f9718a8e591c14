// Assigns each point to its nearest centroid, or to the first of them if there is a tie.
#include "common.cuh"

constexpr int POINTS = 4 << 20;
constexpr int DIMS = 16;
constexpr int CENTROIDS = 64;
constexpr int LEVELS = 32; // coordinates are whole numbers below this, so all sums are exact
constexpr int THREADS = 256;

// For up to DIMS dimensions. The block's points lie `pitch` floats apart in shared memory.
__device__ __forceinline__ void assign_from_tile(const float *points, const float *centroids,
                                                 int dims, int pitch, int *nearest) {
    __shared__ float tile[THREADS * (DIMS + 1)], centres[CENTROIDS * DIMS];
    for (int i = threadIdx.x; i < THREADS * dims; i += THREADS)
        tile[i / dims * pitch + i % dims] = points[blockIdx.x * THREADS * dims + i];
    for (int i = threadIdx.x; i < CENTROIDS * dims; i += THREADS)
        centres[i] = centroids[i];
    __syncthreads();
    float best = INFINITY;
    int best_k = 0;
    for (int k = 0; k < CENTROIDS; k++) {
        float distance = 0;
        for (int d = 0; d < dims; d++) {
            const float gap = tile[threadIdx.x * pitch + d] - centres[k * dims + d];
            distance += gap * gap;
        }
        if (distance < best) {
            best = distance;
            best_k = k;
        }
    }
    nearest[blockIdx.x * THREADS + threadIdx.x] = best_k;
}

// One thread per point, with the block's points and all centroids in shared memory.
__global__ void kmeans_1_shared(const float *points, const float *centroids, int dims,
                                int *nearest) {
    assign_from_tile(points, centroids, dims, dims, nearest);
}

// Pads each point in shared memory to an odd length.
__global__ void kmeans_2_padded(const float *points, const float *centroids, int dims,
                                int *nearest) {
    assign_from_tile(points, centroids, dims, dims | 1, nearest);
}

// Keeps two points per thread in registers, and reads centroids 16 bytes at a time.
__global__ void kmeans_3_registers(const float4 *__restrict__ points,
                                   const float4 *__restrict__ centroids,
                                   int *__restrict__ nearest) {
    constexpr int QUADS = DIMS / 4, PER_THREAD = 2;
    static_assert(CENTROIDS * QUADS == THREADS, "each thread copies 16 bytes of centroids");
    __shared__ float4 centres[CENTROIDS * QUADS];
    centres[threadIdx.x] = centroids[threadIdx.x];
    const int first = blockIdx.x * THREADS * PER_THREAD + threadIdx.x;
    float4 x[PER_THREAD][QUADS];
    float best[PER_THREAD];
    int best_k[PER_THREAD] = {};
#pragma unroll
    for (int p = 0; p < PER_THREAD; p++) {
        best[p] = INFINITY;
#pragma unroll
        for (int q = 0; q < QUADS; q++)
            x[p][q] = points[(first + p * THREADS) * QUADS + q];
    }
    __syncthreads();
#pragma unroll 2
    for (int k = 0; k < CENTROIDS; k++) {
#pragma unroll
        for (int p = 0; p < PER_THREAD; p++) {
            float distance = 0;
#pragma unroll
            for (int q = 0; q < QUADS; q++) {
                const float4 a = x[p][q], c = centres[k * QUADS + q];
                distance = fmaf(a.x - c.x, a.x - c.x, distance);
                distance = fmaf(a.y - c.y, a.y - c.y, distance);
                distance = fmaf(a.z - c.z, a.z - c.z, distance);
                distance = fmaf(a.w - c.w, a.w - c.w, distance);
            }
            if (distance < best[p]) {
                best[p] = distance;
                best_k[p] = k;
            }
        }
    }
#pragma unroll
    for (int p = 0; p < PER_THREAD; p++)
        nearest[first + p * THREADS] = best_k[p];
}

__device__ __forceinline__ unsigned pack(float low, float high) {
    const half2 pair = __floats2half2_rn(low, high);
    unsigned bits;
    memcpy(&bits, &pair, sizeof bits);
    return bits;
}

// The least value in each aligned group of four lanes.
__device__ __forceinline__ float quad_min(float value) {
    value = fminf(value, __shfl_xor_sync(ALL_LANES, value, 1));
    return fminf(value, __shfl_xor_sync(ALL_LANES, value, 2));
}

// Tensor cores give the keys 64 * (c.c - 2 x.c) + k, and the least key names the centroid k.
__global__ void __launch_bounds__(THREADS, 2)
    kmeans_4_mma(const float4 *__restrict__ points, const float4 *__restrict__ centroids,
                 int *__restrict__ nearest) {
    static_assert(DIMS == 16 && POINTS % 64 == 0, "a warp takes four 16 x 16 tiles at a time");
    constexpr int GROUPS = CENTROIDS / 8;
    constexpr float FACTOR = -2.0f * CENTROIDS;
    const int lane = threadIdx.x % 32, row = lane / 4, part = lane % 4;

    // Both operands hold dimensions 4 * part to 4 * part + 3, an order that the sum ignores.
    unsigned b[GROUPS][2];
    float start[GROUPS][2];
#pragma unroll
    for (int g = 0; g < GROUPS; g++) {
        const float4 c = centroids[g * 32 + lane];
        b[g][0] = pack(FACTOR * c.x, FACTOR * c.y);
        b[g][1] = pack(FACTOR * c.z, FACTOR * c.w);
        const float norm = warp_sum<4>(c.x * c.x + c.y * c.y + c.z * c.z + c.w * c.w);
        const float key = CENTROIDS * norm + (g * 8 + row);
        start[g][0] = __shfl_sync(ALL_LANES, key, 8 * part);
        start[g][1] = __shfl_sync(ALL_LANES, key, 8 * part + 4);
    }

    const int warp = (blockIdx.x * THREADS + threadIdx.x) / 32, warps = gridDim.x * THREADS / 32;
    for (int first = warp * 64; first < POINTS; first += warps * 64) {
        float4 x[8];
#pragma unroll
        for (int j = 0; j < 8; j++)
            x[j] = points[first * 4 + j * 32 + lane];
        float upper_key = 0, lower_key = 0;
#pragma unroll
        for (int t = 0; t < 4; t++) {
            const float4 u = x[2 * t], l = x[2 * t + 1];
            const unsigned a[4] = {pack(u.x, u.y), pack(l.x, l.y), pack(u.z, u.w), pack(l.z, l.w)};
            float upper = INFINITY, lower = INFINITY;
#pragma unroll
            for (int g = 0; g < GROUPS; g++) {
                float d[4];
                asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
                             "{%4, %5, %6, %7}, {%8, %9}, {%10, %11, %10, %11};"
                             : "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3])
                             : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[g][0]),
                               "r"(b[g][1]), "f"(start[g][0]), "f"(start[g][1]));
                upper = fminf(upper, fminf(d[0], d[1]));
                lower = fminf(lower, fminf(d[2], d[3]));
            }
            upper = quad_min(upper);
            lower = quad_min(lower);
            if (part == t) {
                upper_key = upper;
                lower_key = lower;
            }
        }
        nearest[first + part * 16 + row] = __float2int_rn(upper_key) & (CENTROIDS - 1);
        nearest[first + part * 16 + row + 8] = __float2int_rn(lower_key) & (CENTROIDS - 1);
    }
}

int main(int argc, char **argv) {
    const auto host_points = random_integers<float>(size_t(POINTS) * DIMS, 0, LEVELS);
    const auto host_centroids = random_integers<float>(CENTROIDS * DIMS, 0, LEVELS);
    DeviceArray<float> points(host_points), centroids(host_centroids);
    DeviceArray<int> nearest(POINTS);

    Ladder<int> ladder(argc, argv, nearest, EXACT);
    ladder.expect_sample(20000, [&](size_t i) {
        double best = INFINITY;
        int best_k = 0;
        for (int k = 0; k < CENTROIDS; k++) {
            double distance = 0;
            for (int d = 0; d < DIMS; d++) {
                const double gap = host_points[i * DIMS + d] - host_centroids[k * DIMS + d];
                distance += gap * gap;
            }
            if (distance < best) {
                best = distance;
                best_k = k;
            }
        }
        return double(best_k);
    });

    const int blocks = POINTS / THREADS, sms = sm_count();
    const float4 *points4 = (const float4 *)points.data;
    const float4 *centroids4 = (const float4 *)centroids.data;
    RUNG(ladder, kmeans_1_shared, blocks, THREADS, points.data, centroids.data, DIMS, nearest.data);
    RUNG(ladder, kmeans_2_padded, blocks, THREADS, points.data, centroids.data, DIMS, nearest.data);
    RUNG(ladder, kmeans_3_registers, blocks / 2, THREADS, points4, centroids4, nearest.data);
    RUNG(ladder, kmeans_4_mma, 2 * sms, THREADS, points4, centroids4, nearest.data);
    return ladder.exit_status();
}
