// Measures the DRAM write bandwidth with ordinary stores. Each block writes one tile and ends, and
// each thread stores DEPTH vectors of 16 bytes. The whole launch is timed, and check_stream then
// sums the buffer for the checksum. download_kernel runs the same kernel on pinned host memory.
//
// For DRAM, the independent method is write_bulk.cu on sm_90 and later, and write_words.cu before.
#include "stream.cuh"

constexpr int DEPTH = {{depth}};

extern "C" __global__ void stream(SondeJob job, uint4 *data) {
#pragma unroll
    for (int i = 0; i < DEPTH; i++) {
        u64 index = first_in_tile(DEPTH) + i * blockDim.x;
        data[index] = stream_vector(job, index);
    }
}
