// Measures the DRAM read bandwidth with ordinary loads. Each block reads one tile and ends. A
// thread issues DEPTH loads of 16 bytes before it uses any, so all are in flight at once. The whole
// launch is timed, and the checksum is the sum of all words. upload_kernel runs the same kernel on
// pinned host memory.
//
// For DRAM, the independent method is read_async.cu, whose data bypasses the registers.
#include "stream.cuh"

constexpr int DEPTH = {{depth}};

extern "C" __global__ void stream(SondeJob job, const uint4 *data) {
    const uint4 *mine = data + first_in_tile(DEPTH);
    uint4 loaded[DEPTH];
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(loaded[i].x), "=r"(loaded[i].y), "=r"(loaded[i].z), "=r"(loaded[i].w)
                     : "l"(mine + i * blockDim.x));
    u32 sum = 0;
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        sum += sum_of(loaded[i]);
    sonde_tally(job, sum);
}
