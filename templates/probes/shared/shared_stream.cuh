// The timed loop of the shared-memory bandwidth tests. Every warp reads an 8 KiB tile over and
// over, and each instruction loads 512 bytes for the warp with no bank conflict. The whole launch
// is timed. Every 16 bytes of the tile have the same known sum, so the sum of all that was loaded
// is a checksum of the number of loads.
#pragma once
#include "stream.cuh"

// Load::from(address) is the instruction under test. It returns 16 bytes for each lane.
template <class Load> __device__ inline void read_tile(const SondeJob &job, u32 zero) {
    constexpr int ROWS = 16;
    __shared__ uint4 tile[ROWS * 32];
    for (u32 i = threadIdx.x; i < ROWS * 32; i += blockDim.x)
        tile[i] = noise_summing_to(1 + job.seed % 8, i);
    __syncthreads();

    u32 laps = job.operations / ((u64)gridDim.x * blockDim.x * sizeof(uint4) * ROWS);
    u32 address = sonde_shared_address(tile + threadIdx.x % 32), sum = 0;
    SondeTimer timer;
    timer.start();
#pragma unroll 2
    for (u32 lap = 0; lap < laps; lap++) {
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            sum += sum_of(Load::from(address + row * 512));
        // `zero` is a kernel argument, so the compiler cannot reuse the loads of an earlier lap.
        address ^= zero;
    }
    timer.stop();
    if (threadIdx.x == 0)
        timer.report(job, blockIdx.x);
    sonde_tally(job, sum);
}
