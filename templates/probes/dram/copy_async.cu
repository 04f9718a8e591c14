// Measures the DRAM copy bandwidth with asynchronous copies. Each block fetches one tile into
// shared memory with cp.async, so no register waits for a load, and then stores it to the
// destination. The whole launch is timed, and check_stream then sums the destination for the
// checksum.
//
// This is the third method, for when copy_vector.cu and the driver's copy disagree.
#include "stream.cuh"

constexpr int DEPTH = {{depth}};
extern __shared__ uint4 tile[];

extern "C" __global__ void stream(SondeJob job, const uint4 *from, uint4 *to) {
    u64 first = first_in_tile(DEPTH);
    uint4 *landing = tile + threadIdx.x;
    fetch_to_shared<DEPTH>(landing, from + first);
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        to[first + i * blockDim.x] = landing[i * blockDim.x];
}
