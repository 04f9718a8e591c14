// Transposes through a shared tile. Unless it is padded, a whole column of the tile is in one bank.
#include "common.cuh"

template <int PITCH> __device__ void transpose(const float *in, float *out, int side) {
    __shared__ float tile[32][PITCH];
    int x = blockIdx.x * 32, y = blockIdx.y * 32;
#pragma unroll
    for (int i = 0; i < 32; i += 4)
        tile[threadIdx.y + i][threadIdx.x] = in[(y + threadIdx.y + i) * side + x + threadIdx.x];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 32; i += 4)
        out[(x + threadIdx.y + i) * side + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y + i];
}

__global__ void bank_conflicts_slow(const float *in, float *out, int side) {
    transpose<32>(in, out, side);
}
__global__ void bank_conflicts_fixed(const float *in, float *out, int side) {
    transpose<33>(in, out, side);
}

void run_bank_conflicts() {
    Buffer<float> in(8192 * 8192), out(8192 * 8192);
    bank_conflicts_slow<<<dim3(256, 256), dim3(32, 4)>>>(in, out, 8192);
    bank_conflicts_fixed<<<dim3(256, 256), dim3(32, 4)>>>(in, out, 8192);
}
