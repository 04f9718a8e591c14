// Asynchronous copies take each tile straight to shared memory, past L1 and the registers.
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
