// Instructions for two pipes in turn, so that neither pipe is the limit, but the schedulers are.
#pragma once
#include "chain.cuh"

// Up to sm_80 the FP32 pipe takes only every other slot. The integer pipe never takes more.
constexpr int INTEGER_EVERY = __CUDA_ARCH__ <= 800 ? 2 : 4;

// Mix::count_on adds 1, and four of Mix::turn leave a word as it was.
template <class Mix> struct Mixed {
    static constexpr int STEPS = 1024, STRANDS = 4;
    Mix mix;
    float sums[STRANDS];
    u32 words[STRANDS];

    __device__ void step(int i) {
        if (i % INTEGER_EVERY)
            sums[(i - i / INTEGER_EVERY) % STRANDS] = mix.count_on(sums[(i - i / INTEGER_EVERY) % STRANDS]);
        else
            words[i / INTEGER_EVERY % STRANDS] = mix.turn(words[i / INTEGER_EVERY % STRANDS]);
    }
    __device__ void end_leg() {}
};

// The operations are warp instructions, so one lane of each warp counts.
template <class Mix> __device__ inline void fill_schedulers(const SondeJob &job, Mix mix) {
    time_block(job, [&] {
        using Work = Mixed<Mix>;
        u32 steps = (u32)job.operations / (blockDim.x / 32), count = 0;
        Work work{mix};
#pragma unroll
        for (int i = 0; i < Work::STRANDS; i++)
            work.sums[i] = work.words[i] = threadIdx.x + i + 1;
        run_legs<Work::STEPS>(work, steps);
#pragma unroll
        for (int i = 0; i < Work::STRANDS; i++) {
            u32 start = threadIdx.x + i + 1;
            count += (u32)work.sums[i] - start + (work.words[i] == start) * steps / INTEGER_EVERY / Work::STRANDS;
        }
        return threadIdx.x % 32 ? 0 : count;
    });
}
