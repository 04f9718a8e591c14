// Times a Chain, in which each step waits for the one before. A Chain has
//   Chain(job, one, id)   `one` arrives at run time, and `id` sets chains apart;
//   step(i), end_leg()    a leg is STEPS steps with no branch between them;
//   count(asked)          how many steps its state shows that it took.
#pragma once
#include "sonde.cuh"

template <int STEPS, class Chain> __device__ inline void run_legs(Chain &chain, u32 steps) {
#pragma unroll 1
    for (u32 left = steps / STEPS; left; left--) {
#pragma unroll
        for (int i = 0; i < STEPS; i++)
            chain.step(i);
        chain.end_leg();
    }
}

// A ratio wants the code warmed by a first pass. A slope cancels the cost of fetching it.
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

// Several chains a thread, which take turns, and so hide each other's latency.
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

template <template <int> class Chain> using Braid = Strands<Chain, 0, 1, 2, 3>;

// Times `work` over a whole block. The proofs add up to the seed and all that it returns.
template <class Work> __device__ inline void time_block(const SondeJob &job, Work work) {
    SondeTimer timer = {};
    __syncthreads();
    timer.start();
    u32 count = work();
    if (__syncthreads_count(1)) // only using its result makes the timer wait for the barrier
        timer.stop();
    if (threadIdx.x == 0)
        timer.report(job, blockIdx.x);
    sonde_tally(job, count + (blockIdx.x + threadIdx.x == 0 ? job.seed : 0));
}

// Two pipes need twice the chains, or the compiler feeds them in long, uneven turns.
template <template <int> class Chain, bool HAS_TWO_PIPES = false>
__device__ inline void fill_pipe(const SondeJob &job, u32 one, u32 steps) {
    time_block(job, [&] {
        if constexpr (HAS_TWO_PIPES)
            return Strands<Chain, 0, 1, 2, 3, 4, 5, 6, 7>(job, one).run(steps);
        else
            return Braid<Chain>(job, one).run(steps);
    });
}
