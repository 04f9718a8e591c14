// Long-lived blocks stride together round a buffer that L2 holds.
#include "cached.cuh"

struct Increment {
    using Piece = u32;

    __device__ void visit(u32 *piece) const { atomicInc(piece, 1u << 31); } // with no bound it becomes an add
    __device__ void finish(const SondeJob &) const {}
};

template <class Access> __device__ inline void stride_round(const SondeJob &job, typename Access::Piece *data, u32 visits) {
    u32 count = job.footprint / sizeof *data, stride = gridDim.x * blockDim.x % count;
    u32 at = (u32)first_in_tile(1) % count;
    Access access;
#pragma unroll 1
    for (; visits; visits -= 8) {
#pragma unroll
        for (int i = 0; i < 8; i++) {
            access.visit(data + at);
            at = min(at + stride, at + stride - count);
        }
    }
    access.finish(job);
}

extern "C" __global__ void read(SondeJob job, uint4 *data, u32 visits) { stride_round<Read>(job, data, visits); }

extern "C" __global__ void write(SondeJob job, uint4 *data, u32 visits) { stride_round<Write>(job, data, visits); }

extern "C" __global__ void count(SondeJob job, u32 *data, u32 visits) { stride_round<Increment>(job, data, visits); }
