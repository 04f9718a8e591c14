// Scales a matrix. In the slow kernel, adjacent threads read down a column, so each one uses only
// 4 bytes of the 32-byte sector that it fetches.
#include "common.cuh"

constexpr int SIDE = 8192;

__global__ void uncoalesced_slow(const float *in, float *out) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int column = blockIdx.y * 8; column < blockIdx.y * 8 + 8; column++)
        out[row * SIDE + column] = 2 * in[row * SIDE + column];
}

__global__ void uncoalesced_fixed(const float *__restrict__ in, float *__restrict__ out) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll
    for (int i = 0; i < 8; i++)
        out[(blockIdx.y * 8 + i) * SIDE + column] = 2 * in[(blockIdx.y * 8 + i) * SIDE + column];
}

void run_uncoalesced() {
    Buffer<float> in(SIDE * SIDE), out(SIDE * SIDE);
    uncoalesced_slow<<<dim3(SIDE / 256, SIDE / 8), 256>>>(in, out);
    uncoalesced_fixed<<<dim3(SIDE / 256, SIDE / 8), 256>>>(in, out);
}
