// Shared parts of the L1 and L2 bandwidth tests. The buffer is filled so that the four words of
// every 16 bytes add up to 1. The sum of all that a kernel loads is therefore the number of 16-byte
// loads that it made, and that sum is the checksum.
#pragma once
#include "stream.cuh"

// Adds every thread's `part` to the checksum. The first thread of the grid adds the seed as well.
__device__ inline void tally_with_seed(const SondeJob &job, u32 part) {
    sonde_tally(job, part + (blockIdx.x + threadIdx.x ? 0 : job.seed));
}

extern "C" __global__ void fill_ones(SondeJob job, uint4 *data) {
    data[first_in_tile(1)] = noise_summing_to(1, first_in_tile(1));
}

// Sums the buffer after a test that writes to it, which gives that test its checksum.
extern "C" __global__ void add_up(SondeJob job, const uint4 *data) {
    tally_with_seed(job, sum_of(data[first_in_tile(1)]));
}

// Read and Write are the accesses that l2_tiles.cu times. A kernel calls visit()
// for each Piece of the buffer, and finish() once at the end. Both bypass L1.
struct Read {
    using Piece = uint4;
    u32 sum = 0;

    __device__ void visit(uint4 *piece) { sum += sum_of(__ldcg(piece)); }
    __device__ void finish(const SondeJob &job) const { tally_with_seed(job, sum); }
};

struct Write {
    using Piece = uint4;
    uint4 words = noise_summing_to(1, first_in_tile(1));

    __device__ void visit(uint4 *piece) const { __stcg(piece, words); }
    __device__ void finish(const SondeJob &) const {}
};
