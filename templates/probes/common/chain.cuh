// Timed loops for the latency and the throughput of an instruction. A probe describes the
// instruction as a Chain: a class whose every step needs the result of the step before. One chain
// alone gives the latency (time_chain). Several chains in every thread give the throughput
// (fill_pipe).
//
// The steps run in legs. A leg is one pass of the loop: STEPS steps, unrolled, with no branch
// between them. A Chain is a template over STEPS, and has these members:
//   Chain(job, one, id)  `one` is 1, but is a kernel argument, so the compiler cannot fold it.
//                        `id` gives each of a thread's chains its own starting value.
//   step(i)              takes step i of a leg.
//   end_leg()            is called after each leg.
//   count(asked)         works out from the chain's state how many steps it took. This is the
//                        checksum. `asked` is the number of steps that it was told to take.
#pragma once
#include "sonde.cuh"

// Takes `steps` steps, which should be a multiple of STEPS.
template <int STEPS, class Chain> __device__ inline void run_legs(Chain &chain, u32 steps) {
#pragma unroll 1
    for (u32 left = steps / STEPS; left; left--) {
#pragma unroll
        for (int i = 0; i < STEPS; i++)
            chain.step(i);
        chain.end_leg();
    }
}

// Times job.operations steps of one chain, and writes one record for each block. If `warms` is set,
// a short first pass loads the loop into the instruction cache. A probe that divides cycles by
// steps needs that pass. A probe that takes the slope between two lengths does not, since the cost
// of fetching the code cancels.
template <template <int> class Chain, int STEPS>
__device__ inline void time_chain(const SondeJob &job, u32 one, u32 warms) {
#pragma unroll 1
    for (u32 pass = !warms; pass < 2; pass++) {
        Chain<STEPS> chain(job, one, 0);
        u32 steps = pass ? (u32)job.operations : 2 * STEPS;
        SondeTimer timer;
        timer.start();
        run_legs<STEPS>(chain, steps);
        timer.stop();
        u32 count = chain.count(steps);
        if (threadIdx.x == 0) {
            timer.report(job, blockIdx.x);
            job.records[blockIdx.x].proof = job.seed + count;
        }
    }
}

// One independent chain (a strand) for each of IDS, in one thread. The chains take their steps in
// turn, so each hides the latency of the others.
template <template <int> class Chain, u32... IDS> struct Strands {
    static constexpr int STRANDS = sizeof...(IDS), STEPS = 1024;
    Chain<STEPS / STRANDS> strand[STRANDS];

    __device__ Strands(const SondeJob &job, u32 one) : strand{{job, one, IDS}...} {}
    __device__ void step(int i) { strand[i % STRANDS].step(i / STRANDS); }
    __device__ void end_leg() {
#pragma unroll
        for (int i = 0; i < STRANDS; i++)
            strand[i].end_leg();
    }
    __device__ u32 run(u32 steps) {
        run_legs<STEPS>(*this, steps);
        u32 count = 0;
#pragma unroll
        for (int i = 0; i < STRANDS; i++)
            count += strand[i].count(steps / STRANDS);
        return count;
    }
};

// Four interleaved chains in one thread.
template <template <int> class Chain> using Braid = Strands<Chain, 0, 1, 2, 3>;

// Times `work` from when all threads of the block start it until all have finished. The checksums
// of all records add up to the seed plus what `work` returned in every thread.
template <class Work> __device__ inline void time_block(const SondeJob &job, Work work) {
    SondeTimer timer = {};
    __syncthreads();
    timer.start();
    u32 count = work();
    // The timer waits for the barrier only if the barrier's result is used.
    if (__syncthreads_count(1))
        timer.stop();
    if (threadIdx.x == 0)
        timer.report(job, blockIdx.x);
    sonde_tally(job, count + (blockIdx.x + threadIdx.x == 0 ? job.seed : 0));
}

// Keeps an execution pipe busy with four chains in each thread, for `steps` steps in all. An
// instruction that runs on two pipes gets eight chains. With only four, the compiler feeds the two
// pipes in long, uneven turns.
template <template <int> class Chain, bool HAS_TWO_PIPES = false>
__device__ inline void fill_pipe(const SondeJob &job, u32 one, u32 steps) {
    time_block(job, [&] {
        if constexpr (HAS_TWO_PIPES)
            return Strands<Chain, 0, 1, 2, 3, 4, 5, 6, 7>(job, one).run(steps);
        else
            return Braid<Chain>(job, one).run(steps);
    });
}
