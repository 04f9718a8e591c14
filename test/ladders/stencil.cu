// The eighth-order Laplacian (25 points) of a wide, shallow float volume. The input has a halo.
#include "common.cuh"

constexpr int NX = 1536;
constexpr int NY = 1536;
constexpr int NZ = 32;
constexpr int RADIUS = 4;
constexpr int X_HALO = 32; // more than RADIUS, so that rows start on a cache line
constexpr int ROW = NX + 2 * X_HALO;
constexpr int PLANE = ROW * (NY + 2 * RADIUS);

struct Weights {
    float at[RADIUS + 1]; // by distance from the centre
};

__host__ __device__ inline int input_index(int x, int y, int z) {
    return (z + RADIUS) * PLANE + (y + RADIUS) * ROW + x + X_HALO;
}

__device__ __forceinline__ int output_index(int x, int y, int z) { return (z * NY + y) * NX + x; }

__device__ __forceinline__ float laplacian(const float *p, const Weights &w) {
    float sum = w.at[0] * p[0];
#pragma unroll
    for (int r = 1; r <= RADIUS; r++)
        sum += w.at[r] * (p[-r] + p[r] + p[-r * ROW] + p[r * ROW] + p[-r * PLANE] + p[r * PLANE]);
    return sum;
}

// One thread per point, with the thread's axes in the order of the C loops: z, y, x.
__global__ void stencil_1_loop_order(const float *in, float *out, Weights w) {
    const int z = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    const int x = blockIdx.z * blockDim.z + threadIdx.z;
    out[output_index(x, y, z)] = laplacian(in + input_index(x, y, z), w);
}

// Puts neighbouring threads along x, with one layer of blocks per plane.
__global__ void stencil_2_by_plane(const float *in, float *out, Weights w) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    const int z = blockIdx.z;
    out[output_index(x, y, z)] = laplacian(in + input_index(x, y, z), w);
}

// Each thread marches along z and keeps its column's nine values in registers.
__global__ void stencil_3_marching(const float *in, float *out, Weights w) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    const float *p = in + input_index(x, y, 0);
    float column[2 * RADIUS + 1];
#pragma unroll
    for (int i = 1; i <= 2 * RADIUS; i++)
        column[i] = p[(i - 1 - RADIUS) * PLANE];
    for (int z = 0; z < NZ; z++, p += PLANE) {
#pragma unroll
        for (int i = 0; i < 2 * RADIUS; i++)
            column[i] = column[i + 1];
        column[2 * RADIUS] = p[RADIUS * PLANE];
        float sum = w.at[0] * column[RADIUS];
#pragma unroll
        for (int r = 1; r <= RADIUS; r++)
            sum += w.at[r] * (p[-r] + p[r] + p[-r * ROW] + p[r * ROW] + column[RADIUS - r] +
                              column[RADIUS + r]);
        out[output_index(x, y, z)] = sum;
    }
}

__device__ __forceinline__ void load_four(float *to, const float *from) {
    const float4 v = *(const float4 *)from;
    to[0] = v.x;
    to[1] = v.y;
    to[2] = v.z;
    to[3] = v.w;
}

// Each thread marches four adjacent columns, which share their x neighbours and load as vectors.
__global__ void stencil_4_vectors(const float *__restrict__ in, float *__restrict__ out,
                                  Weights w) {
    static_assert(RADIUS == 4, "the x neighbours are one vector on each side");
    const int x = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    const float *p = in + input_index(x, y, 0);
    float columns[2 * RADIUS + 1][4];
#pragma unroll
    for (int i = 1; i <= 2 * RADIUS; i++)
        load_four(columns[i], p + (i - 1 - RADIUS) * PLANE);
    for (int z = 0; z < NZ; z++, p += PLANE) {
        float line[12], sum[4];
#pragma unroll
        for (int j = 0; j < 4; j++) {
#pragma unroll
            for (int i = 0; i < 2 * RADIUS; i++)
                columns[i][j] = columns[i + 1][j];
            line[4 + j] = columns[RADIUS][j];
            sum[j] = w.at[0] * line[4 + j];
        }
        load_four(columns[2 * RADIUS], p + RADIUS * PLANE);
        load_four(line, p - 4);
        load_four(line + 8, p + 4);
#pragma unroll
        for (int r = 1; r <= RADIUS; r++) {
            float above[4], below[4];
            load_four(above, p - r * ROW);
            load_four(below, p + r * ROW);
#pragma unroll
            for (int j = 0; j < 4; j++)
                sum[j] += w.at[r] * (line[4 + j - r] + line[4 + j + r] + above[j] + below[j] +
                                     columns[RADIUS - r][j] + columns[RADIUS + r][j]);
        }
        *(float4 *)&out[output_index(x, y, z)] = make_float4(sum[0], sum[1], sum[2], sum[3]);
    }
}

int main(int argc, char **argv) {
    const Weights w = {{-3 * 205.0f / 72, 8.0f / 5, -1.0f / 5, 8.0f / 315, -1.0f / 560}};
    const auto host_in = random_reals<float>(size_t(PLANE) * (NZ + 2 * RADIUS), -1, 1);
    DeviceArray<float> in(host_in), out(size_t(NX) * NY * NZ);

    Ladder<float> ladder(argc, argv, out, {2e-5, 0});
    ladder.expect_sample(200000, [&](size_t i) {
        const float *p = &host_in[input_index(i % NX, i / NX % NY, i / NX / NY)];
        double sum = double(w.at[0]) * p[0];
        for (int r = 1; r <= RADIUS; r++)
            for (int stride : {1, ROW, PLANE})
                sum += w.at[r] * (double(p[-r * stride]) + p[r * stride]);
        return sum;
    });

    RUNG(ladder, stencil_1_loop_order, dim3(NZ / 8, NY / 8, NX / 8), dim3(8, 8, 8), in.data,
         out.data, w);
    RUNG(ladder, stencil_2_by_plane, dim3(NX / 32, NY / 8, NZ), dim3(32, 8), in.data, out.data, w);
    RUNG(ladder, stencil_3_marching, dim3(NX / 32, NY / 8), dim3(32, 8), in.data, out.data, w);
    RUNG(ladder, stencil_4_vectors, dim3(NX / 64, NY / 16), dim3(16, 16), in.data, out.data, w);
    return ladder.exit_status();
}
