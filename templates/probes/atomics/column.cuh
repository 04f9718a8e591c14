// Each lane has a ring of shared addresses down its own bank.
#pragma once
#include "chain.cuh"

constexpr u32 ROWS = 61;
__shared__ u32 columns[ROWS][32];

struct Column {
    u32 at, top, zero;

    __device__ Column(const SondeJob &, u32 one, u32) : zero(one - 1) {
        at = top = sonde_shared_address(&columns[0][threadIdx.x]);
        for (u32 row = 0; row < ROWS; row++)
            columns[row][threadIdx.x] = top + (row + 1) % ROWS * sizeof columns[0];
        __syncwarp();
    }
    __device__ void end_leg() {}
    __device__ u32 count(u32 asked) const { return asked - asked % ROWS + (at - top) / sizeof columns[0]; }
};
