// The timed loop of the probes for an SM's issue rate. A block of 1024 threads runs a mix of FP32
// and integer instructions. They go to two different pipes, so neither pipe is the bottleneck, but
// the warp schedulers are. The block is timed with the cycle counter.
#pragma once
#include "chain.cuh"

// One instruction in this many is an integer one. Up to sm_80, the FP32 pipe accepts an instruction
// only in every other cycle, so half must go elsewhere. On no architecture does the integer pipe
// accept more than half.
constexpr int INTEGER_EVERY = __CUDA_ARCH__ <= 800 ? 2 : 4;

// Four FP32 chains and four integer chains in one thread. The probe supplies the two instructions
// as a class Mix. Mix::count_on must add 1 to a float, and four calls of Mix::turn must leave a
// word as it was. The final values then give a checksum of the number of instructions.
template <class Mix> struct Mixed {
    static constexpr int STEPS = 1024, STRANDS = 4;
    Mix mix;
    float sums[STRANDS];
    u32 words[STRANDS];

    __device__ void step(int i) {
        if (i % INTEGER_EVERY)
            sums[(i - i / INTEGER_EVERY) % STRANDS] =
                mix.count_on(sums[(i - i / INTEGER_EVERY) % STRANDS]);
        else
            words[i / INTEGER_EVERY % STRANDS] = mix.turn(words[i / INTEGER_EVERY % STRANDS]);
    }
    __device__ void end_leg() {}
};

// job.operations counts warp instructions, so only one lane of each warp adds to the checksum.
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
            count += (u32)work.sums[i] - start +
                     (work.words[i] == start) * steps / INTEGER_EVERY / Work::STRANDS;
        }
        return threadIdx.x % 32 ? 0 : count;
    });
}
