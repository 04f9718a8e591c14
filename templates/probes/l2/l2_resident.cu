// Measures L2's read bandwidth, its write bandwidth and its rate of atomics, with one kernel for
// each. The blocks are long-lived: all threads stride together around a buffer that fits in L2,
// `visits` times each. The whole launch is timed. The checksum is the sum of what was read, or of
// what the buffer holds afterwards (see cached.cuh).
//
// The read rate is not tuned down to one wave of blocks. With one, it varies by 7% between runs on an
// H100, and by more with the buffer's size.
//
// The independent method is l2_tiles.cu, where each block handles one tile and ends. It also uses
// other instructions: accesses of 16 bytes where these are of 8, and adds where these are increments.
#include "cached.cuh"

// Two neighbouring threads read the halves of one 16-byte vector, which together add up to 1.
struct ReadHalf {
    using Piece = uint2;
    u32 sum = 0;

    __device__ void visit(uint2 *piece) {
        uint2 words = __ldcg(piece);
        sum += words.x + words.y;
    }
    __device__ void finish(const SondeJob &job) const { tally_with_seed(job, sum); }
};

// The lower half of every vector adds up to 1 and the upper half to 0. So the vector adds up to 1,
// whichever two threads were the last to write its halves.
struct WriteHalf {
    using Piece = uint2;
    u32 noise = noise_summing_to(1, first_in_tile(1)).x;
    uint2 words = make_uint2(noise, (threadIdx.x % 2 == 0) - noise);

    __device__ void visit(uint2 *piece) const { __stcg(piece, words); }
    __device__ void finish(const SondeJob &) const {}
};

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

// A manifest counts the `visits` of `read` and `write` in vectors of 16 bytes, and each takes two accesses.
extern "C" __global__ void read(SondeJob job, uint2 *data, u32 visits) {
    stride_round<ReadHalf>(job, data, 2 * visits);
}

extern "C" __global__ void write(SondeJob job, uint2 *data, u32 visits) {
    stride_round<WriteHalf>(job, data, 2 * visits);
}

extern "C" __global__ void count(SondeJob job, u32 *data, u32 visits) {
    stride_round<Increment>(job, data, visits);
}
