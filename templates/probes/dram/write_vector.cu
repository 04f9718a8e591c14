// Short-lived blocks, each storing one tile from registers, 16 bytes at a time.
#include "stream.cuh"

constexpr int DEPTH = {{depth}};

extern "C" __global__ void stream(SondeJob job, uint4 *data) {
#pragma unroll
    for (int i = 0; i < DEPTH; i++) {
        u64 index = first_in_tile(DEPTH) + i * blockDim.x;
        data[index] = stream_vector(job, index);
    }
}
