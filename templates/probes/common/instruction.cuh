// Times chains of one PTX instruction, for 'sonde instructions' and for the targets named ptx_*.
// templates/instructions/form.cu defines the macros of one form, and then uses CHAINS_KERNEL.
//
// A chain has four registers, which take turns to receive the result. Each step can read the result
// of the step before and that of the fourth before, so every result has two uses, and the assembler
// cannot fuse two steps into one instruction. A whole trip of the loop is one asm statement, which
// compiles several times as fast as one statement for each step.
#pragma once
#include "sonde.cuh"

// Four steps of one chain, and of one chain whose instruction works in place.
#define ROTATING(a, b, c, d) STEP(a, d, b, c) STEP(b, a, c, d) STEP(c, b, d, a) STEP(d, c, a, b)
#define IN_PLACE(a, b, c, d) STEP(a, d, b, c) STEP(a, d, b, c) STEP(a, d, b, c) STEP(a, d, b, c)
#define CHAINS_1(round) round("%0", "%1", "%2", "%3")
#define CHAINS_4(round)                                                                            \
    CHAINS_1(round) round("%4", "%5", "%6", "%7") round("%8", "%9", "%10", "%11")                  \
        round("%12", "%13", "%14", "%15")

template <class Word> struct ChainState {
    Word chains[16];
    Word constants[8];
    u32 one, own_shared; // the number 1, and the address of this thread's word of shared memory
    volatile Word *own_global;
};

// One block calls `run_trip` `trips` times. Every register starts with what `set_up` returns. That
// is read back from memory, so that the compiler knows no value and keeps each in its own register.
template <class Word, int CHAIN_COUNT, int CONSTANT_COUNT, class SetUp, class Trip>
__device__ __forceinline__ void time_chains(const SondeJob &job, u64 *memory, u32 trips, u32 one,
                                            SetUp set_up, Trip run_trip) {
    __shared__ __align__(16) Word words[1024];
    ChainState<Word> state = {};
    state.one = one + threadIdx.x * (one - 1);
    state.own_shared = sonde_shared_address(words + threadIdx.x);
    state.own_global = (Word *)memory + threadIdx.x;
    *state.own_global = set_up(threadIdx.x % 32, sonde_shared_address(words));
#pragma unroll
    for (int i = 0; i < 4 * CHAIN_COUNT; i++)
        state.chains[i] = *state.own_global;
#pragma unroll
    for (int i = 0; i < CONSTANT_COUNT; i++)
        state.constants[i] = *state.own_global;

    SondeTimer timer;
    __syncthreads();
    timer.start();
#pragma unroll 1
    for (u32 trip = 0; trip < trips; trip++)
        run_trip(state);
    // A warp may read the timer before a barrier is complete, but cannot pass a second barrier until
    // then. A branch on the result of __syncthreads_count would change the code of the loop.
    __syncthreads();
    __syncthreads();
    timer.stop();

    // The results must be stored, or the compiler would delete the chains.
#pragma unroll
    for (int i = 0; i < 4 * CHAIN_COUNT; i++)
        *state.own_global = state.chains[i];
    if (threadIdx.x == 0) {
        timer.report(job, 0);
        job.records[0].proof = job.seed + job.operations;
    }
}

#define FOUR(constraint, words, first)                                                             \
    constraint(words[first]), constraint(words[first + 1]), constraint(words[first + 2]),          \
        constraint(words[first + 3])

// `one` must be 1. The macros in capitals are the form's own.
#define CHAINS_KERNEL(name, threads, chain_count, trip)                                            \
    extern "C" __global__ void __launch_bounds__(threads, 1)                                       \
        name(SondeJob job, u64 *memory, u32 trips, u32 one) {                                      \
        auto set_up = [](u32 lane, u32 array) {                                                    \
            WORD start = START;                                                                    \
            asm volatile(SETUP : IN_OUT(start) : "r"(lane), "r"(array) : "memory");                \
            return start;                                                                          \
        };                                                                                         \
        auto run_trip = [](ChainState<WORD> &state) {                                              \
            asm volatile(trip                                                                      \
                         : FOUR(IN_OUT, state.chains, 0), FOUR(IN_OUT, state.chains, 4),           \
                           FOUR(IN_OUT, state.chains, 8), FOUR(IN_OUT, state.chains, 12)           \
                         : FOUR(IN, state.constants, 0), FOUR(IN, state.constants, 4),             \
                           "r"(state.one), "r"(state.own_shared), "l"(state.own_global));          \
        };                                                                                         \
        time_chains<WORD, chain_count, CONSTANT_COUNT>(job, memory, trips, one, set_up, run_trip); \
    }
