// Measures L2's read bandwidth, its write bandwidth and its rate of atomics, with one kernel for
// each. The blocks are short-lived: each handles one tile of a buffer that fits in L2, and ends.
// There are many more blocks than tiles, so the grid covers the buffer many times. The whole launch
// is timed. The checksum is the sum of what was read, or of what the buffer holds afterwards (see
// cached.cuh).
//
// The independent method is l2_resident.cu, where long-lived blocks stride through the buffer.
#include "cached.cuh"

// The number of accesses that each thread makes.
constexpr int DEPTH = 8;

struct Add {
    using Piece = u32;
    u32 one;

    __device__ void visit(u32 *piece) const { atomicAdd(piece, one); }
    __device__ void finish(const SondeJob &) const {}
};

template <class Access>
__device__ inline void visit_tile(const SondeJob &job, typename Access::Piece *data,
                                  Access access) {
    u32 tiles = (u32)job.footprint / (sizeof *data * DEPTH) / blockDim.x;
    data += blockIdx.x % tiles * DEPTH * blockDim.x + threadIdx.x;
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        access.visit(data + i * blockDim.x);
    access.finish(job);
}

extern "C" __global__ void read(SondeJob job, uint4 *data) { visit_tile(job, data, Read()); }

extern "C" __global__ void write(SondeJob job, uint4 *data) { visit_tile(job, data, Write()); }

extern "C" __global__ void count(SondeJob job, u32 *data, u32 one) {
    visit_tile(job, data, Add{one});
}
