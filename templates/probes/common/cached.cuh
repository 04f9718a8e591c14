// Data for the caches' bandwidth probes: every 16 bytes add up to 1. And what a probe may do to it.
#pragma once
#include "stream.cuh"

__device__ inline void tally_with_seed(const SondeJob &job, u32 part) {
    sonde_tally(job, part + (blockIdx.x + threadIdx.x ? 0 : job.seed));
}

extern "C" __global__ void fill_ones(SondeJob job, uint4 *data) {
    data[first_in_tile(1)] = noise_summing_to(1, first_in_tile(1));
}

extern "C" __global__ void add_up(SondeJob job, const uint4 *data) { tally_with_seed(job, sum_of(data[first_in_tile(1)])); }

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
