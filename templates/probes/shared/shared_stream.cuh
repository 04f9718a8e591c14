// Every warp reads an 8 KiB shared tile over and over, 512 conflict-free bytes an instruction.
#pragma once
#include "stream.cuh"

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
        address ^= zero; // the compiler cannot know that laps are alike
    }
    timer.stop();
    if (threadIdx.x == 0)
        timer.report(job, blockIdx.x);
    sonde_tally(job, sum);
}
