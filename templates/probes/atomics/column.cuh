// The state of a pointer chase through shared memory by atomics, for shared_add_ring.cu and
// shared_or_ring.cu. Each lane of one warp has a column of a table, and a column lies in a single
// bank, so the lanes never conflict. Each word holds the address of the word in the next row, and
// the last row points back at the first.
#pragma once
#include "chain.cuh"

// The number of rows is prime, so that a chase which skips whole legs ends on a different row.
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
    // Equals `asked` only if the chase ended on the right row.
    __device__ u32 count(u32 asked) const {
        return asked - asked % ROWS + (at - top) / sizeof columns[0];
    }
};
