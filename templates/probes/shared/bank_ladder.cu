// job.ways threads index the first column of a tile, as plain code would. The index arithmetic
// costs the same on every rung of the ladder, so it drops out of the rise.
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
