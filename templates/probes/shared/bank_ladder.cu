// Measures the cost of a shared-memory bank conflict. The block has job.ways threads, which all
// chase row indices down the first column of a tile, and so all use one bank. sonde raises the
// number of threads step by step (the ladder), and fits a line to the cycles for each hop. The
// index arithmetic is timed too, but it costs the same for any number of threads, so it does not
// affect the line's rise. The checksum is the row on which the chase ends.
//
// The independent method is bank_ring, which runs shared_ring.cu with a whole warp and inline PTX.
// This file has its own timed loop, in plain C++, so that a mistake in one loop cannot affect both.
#include "line.cuh"

extern __shared__ u32 storage[];

extern "C" __global__ void chase(SondeJob job) {
    volatile u32(*tile)[32] = (volatile u32(*)[32])storage;
    u32 rows = line_count(job);
    for (u32 row = threadIdx.x; row < rows; row += blockDim.x)
        tile[row][0] = (row + 1) % rows;
    __syncthreads();

    u32 row = (stretch_start(job, blockIdx.x) + threadIdx.x) % rows;
    SondeTimer timer;
    timer.start();
#pragma unroll 1
    for (u32 left = job.operations / 32; left; left--) {
#pragma unroll
        for (int i = 0; i < 32; i++)
            row = tile[row][0];
    }
    timer.stop();
    if (threadIdx.x == 0) {
        timer.report(job, blockIdx.x);
        job.records[blockIdx.x].proof = row;
    }
}
