// Measures the DRAM copy bandwidth with ordinary loads and stores. Each block copies one tile and
// ends. A thread loads DEPTH vectors of 16 bytes into registers, and then stores them. The whole
// launch is timed, and check_stream then sums the destination for the checksum.
//
// The independent method is the driver's own copy (copy_driver.cu).
#include "stream.cuh"

constexpr int DEPTH = {{depth}};

extern "C" __global__ void stream(SondeJob job, const uint4 *from, uint4 *to) {
    u64 first = first_in_tile(DEPTH);
    uint4 loaded[DEPTH];
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        loaded[i] = from[first + i * blockDim.x];
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        to[first + i * blockDim.x] = loaded[i];
}
