// Measures the DRAM read bandwidth where few SMs are usable, so that each must load as fast as it
// can. Each block reads a run of several tiles, with DEPTH loads of 16 bytes in flight in each
// thread, so little of its time goes into starting and ending. The whole launch is timed, and the
// checksum is the sum of all words. A run is at most 1 MiB, so that its sum fits in 32 bits.
//
// read_run uses ordinary loads. The independent method, read_run_past_l1, uses loads that take no
// room in L1. read_vector_past_l1 uses those with a run of one tile, to confirm read_vector where
// that shape is the fastest.
#include "stream.cuh"

constexpr int DEPTH = {{depth}};

__device__ inline uint4 load(const uint4 *from) {
    uint4 words;
#if {{past_l1}}
    asm volatile("ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
#else
    asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
#endif
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "l"(from));
    return words;
}

extern "C" __global__ void stream(SondeJob job, const uint4 *data, u32 tiles) {
    const uint4 *mine = data + first_in_tile(DEPTH * tiles);
    u32 sum = 0;
#pragma unroll 1
    for (; tiles; tiles--) {
        uint4 loaded[DEPTH];
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            loaded[i] = load(mine + i * blockDim.x);
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            sum += sum_of(loaded[i]);
        mine += DEPTH * blockDim.x;
    }
    sonde_tally(job, sum);
}
