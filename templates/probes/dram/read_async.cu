// Measures the DRAM read bandwidth with asynchronous copies. Each block fetches one tile straight
// into shared memory with cp.async, which bypasses L1 and the registers, and then sums it for the
// checksum. The whole launch is timed.
//
// For the read bandwidth, the independent method is read_vector.cu, which loads into registers. For
// the bandwidth of asynchronous copies, the others are read_bulk.cu and read_staged.cu.
#include "stream.cuh"

constexpr int DEPTH = {{depth}};
extern __shared__ uint4 tile[];

extern "C" __global__ void stream(SondeJob job, const uint4 *data) {
    const uint4 *mine = data + first_in_tile(DEPTH);
    uint4 *landing = tile + threadIdx.x;
    fetch_to_shared<DEPTH>(landing, mine);
    u32 sum = 0;
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        sum += sum_of(landing[i * blockDim.x]);
    sonde_tally(job, sum);
}
