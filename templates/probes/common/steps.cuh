// Times a loop of steps that may wait for memory or for other blocks, and adds up the checksum of a
// rate. chain.cuh has the loops for instructions that use only registers.
#pragma once
#include "sonde.cuh"

// Calls step(i) UNROLL times to warm the instruction cache, and then job.operations times under the
// timer. `i` counts the steps of both passes from 0.
template <int UNROLL, class Step>
__device__ inline SondeTimer time_steps(const SondeJob &job, Step step) {
    SondeTimer timer;
    u32 done = 0;
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
        const u32 end = UNROLL + pass * (u32)job.operations;
        timer.start();
#pragma unroll 1
        for (; done < end; done += UNROLL) {
#pragma unroll
            for (int i = 0; i < UNROLL; i++)
                step(done + i);
        }
        timer.stop();
    }
    return timer;
}

// The launch's first thread writes the one record. `error` is 0 if the steps had their effect.
__device__ inline void report_steps(const SondeJob &job, const SondeTimer &timer, u32 error) {
    if (blockIdx.x + threadIdx.x == 0) {
        timer.report(job, 0);
        job.records[0].proof = job.seed + job.operations + error;
    }
}

// Times `work` in every block. The checksums add up to the seed plus what it returns in all threads.
template <class Work> __device__ inline void time_work(const SondeJob &job, Work work) {
    SondeTimer timer = {};
    __syncthreads();
    timer.start();
    u64 total = work();
    // The timer waits for the barrier, and the barrier for the work, only if their results are used.
    if (__syncthreads_count(total != ~0ull))
        timer.stop();
    for (int distance = 16; distance; distance /= 2)
        total += __shfl_xor_sync(~0u, total, distance);
    if (threadIdx.x == 0)
        timer.report(job, blockIdx.x);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&job.records[blockIdx.x % (u32)job.record_count].proof,
                  total + (blockIdx.x + threadIdx.x ? 0 : job.seed));
}
