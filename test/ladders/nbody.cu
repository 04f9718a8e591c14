// The softened gravitational acceleration of every body from all the others. A body is its
// position and, in w, its mass. The result is three arrays, one per axis.
#include "common.cuh"

constexpr int BODIES = 16384;
constexpr int THREADS = 256;
constexpr int SLICE = 512; // sources per block once they are split
constexpr double SOFTENING = 0.01;

// The formula as it reads in a CPU program.
__device__ __forceinline__ void attract(float4 self, float4 other, float3 &sum) {
    const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    const float inverse = 1.0 / sqrt(dx * dx + dy * dy + dz * dz + SOFTENING);
    const float pull = other.w * inverse * inverse * inverse;
    sum = make_float3(sum.x + dx * pull, sum.y + dy * pull, sum.z + dz * pull);
}

__device__ __forceinline__ void add_result(float *acceleration, int i, float3 sum) {
    atomicAdd(&acceleration[i], sum.x);
    atomicAdd(&acceleration[BODIES + i], sum.y);
    atomicAdd(&acceleration[2 * BODIES + i], sum.z);
}

// One thread per body.
__global__ void nbody_1_thread_per_body(const float4 *bodies, float *acceleration) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const float4 self = bodies[i];
    float3 sum = {};
    for (int j = 0; j < BODIES; j++)
        attract(self, bodies[j], sum);
    acceleration[i] = sum.x;
    acceleration[BODIES + i] = sum.y;
    acceleration[2 * BODIES + i] = sum.z;
}

// Splits the sources among the grid's second axis.
__global__ void nbody_2_split_sources(const float4 *bodies, float *acceleration) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const float4 self = bodies[i], *sources = bodies + blockIdx.y * SLICE;
    float3 sum = {};
    for (int j = 0; j < SLICE; j++)
        attract(self, sources[j], sum);
    add_result(acceleration, i, sum);
}

template <bool APPROXIMATE>
__device__ __forceinline__ void attract_in_float(float4 self, float4 other, float3 &sum) {
    const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    const float squared = float(SOFTENING) + dx * dx + dy * dy + dz * dz;
    const float inverse = APPROXIMATE ? rsqrtf(squared) : 1.0f / sqrtf(squared);
    const float pull = other.w * inverse * inverse * inverse;
    sum = make_float3(sum.x + dx * pull, sum.y + dy * pull, sum.z + dz * pull);
}

// Makes the constants float.
__global__ void nbody_3_float(const float4 *bodies, float *acceleration) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const float4 self = bodies[i], *sources = bodies + blockIdx.y * SLICE;
    float3 sum = {};
    for (int j = 0; j < SLICE; j++)
        attract_in_float<false>(self, sources[j], sum);
    add_result(acceleration, i, sum);
}

// Uses the reciprocal square root, and gives each thread two bodies and sources in shared memory.
__global__ void nbody_4_rsqrt(const float4 *bodies, float *acceleration) {
    __shared__ float4 sources[SLICE];
    for (int j = threadIdx.x; j < SLICE; j += THREADS)
        sources[j] = bodies[blockIdx.y * SLICE + j];
    __syncthreads();
    const int i = blockIdx.x * 2 * THREADS + threadIdx.x;
    const float4 first = bodies[i], second = bodies[i + THREADS];
    float3 first_sum = {}, second_sum = {};
#pragma unroll 8
    for (int j = 0; j < SLICE; j++) {
        attract_in_float<true>(first, sources[j], first_sum);
        attract_in_float<true>(second, sources[j], second_sum);
    }
    add_result(acceleration, i, first_sum);
    add_result(acceleration, i + THREADS, second_sum);
}

int main(int argc, char **argv) {
    std::vector<float4> host_bodies(BODIES);
    for (float4 &body : host_bodies)
        body = {random_between(-1, 1), random_between(-1, 1), random_between(-1, 1),
                random_between(0.5f, 1.5f) / BODIES};
    DeviceArray<float4> bodies(host_bodies);
    DeviceArray<float> acceleration(3 * BODIES);

    Ladder<float> ladder(argc, argv, acceleration, {1e-5, 1e-4});
    ladder.expect_sample(4000, [&](size_t i) {
        const float4 self = host_bodies[i % BODIES];
        double sum = 0;
        for (const float4 &other : host_bodies) {
            const double d[3] = {other.x - self.x, other.y - self.y, other.z - self.z};
            const double squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + SOFTENING;
            sum += other.w * d[i / BODIES] / (squared * sqrt(squared));
        }
        return sum;
    });

    const dim3 split(BODIES / THREADS, BODIES / SLICE);
    RUNG(ladder, nbody_1_thread_per_body, split.x, THREADS, bodies.data, acceleration.data);
    ACCUMULATING_RUNG(ladder, nbody_2_split_sources, split, THREADS, bodies.data,
                      acceleration.data);
    ACCUMULATING_RUNG(ladder, nbody_3_float, split, THREADS, bodies.data, acceleration.data);
    ACCUMULATING_RUNG(ladder, nbody_4_rsqrt, dim3(split.x / 2, split.y), THREADS, bodies.data,
                      acceleration.data);
    return ladder.exit_status();
}
