// Measures L2's read bandwidth, its write bandwidth and its rate of atomics, with one kernel for
// each. The blocks are long-lived: all threads stride together around a buffer that fits in L2,
// `visits` times each. The whole launch is timed. The checksum is the sum of what was read, or of
// what the buffer holds afterwards (see cached.cuh).
//
// The independent method is l2_tiles.cu, where each block handles one tile and ends.
#include "cached.cuh"

struct Increment {
    using Piece = u32;

    // The bound is never reached. With the largest possible bound, the compiler would turn the
    // increment into the atomic add that l2_tiles.cu uses.
    __device__ void visit(u32 *piece) const { atomicInc(piece, 1u << 31); }
    __device__ void finish(const SondeJob &) const {}
};

template <class Access>
__device__ inline void stride_round(const SondeJob &job, typename Access::Piece *data, u32 visits) {
    u32 count = job.footprint / sizeof *data, stride = gridDim.x * blockDim.x % count;
    u32 at = (u32)first_in_tile(1) % count;
    Access access;
#pragma unroll 1
    for (; visits; visits -= 8) {
#pragma unroll
        for (int i = 0; i < 8; i++) {
            access.visit(data + at);
            // This wraps around without a division. Until the sum passes `count`, the unsigned
            // subtraction gives a huge number, and min() picks the sum.
            at = min(at + stride, at + stride - count);
        }
    }
    access.finish(job);
}

extern "C" __global__ void read(SondeJob job, uint4 *data, u32 visits) {
    stride_round<Read>(job, data, visits);
}

extern "C" __global__ void write(SondeJob job, uint4 *data, u32 visits) {
    stride_round<Write>(job, data, visits);
}

extern "C" __global__ void count(SondeJob job, u32 *data, u32 visits) {
    stride_round<Increment>(job, data, visits);
}
