// Measures how long blocks on different SMs take to hear from each other through global memory. A
// thread gives up after a set number of polls, so the kernels end even if a block never runs, and the
// checksum is then wrong.
#include "steps.cuh"

constexpr int UNROLL = 2, LINES = 64, WORDS_APART = 1056;
constexpr u32 MOST_POLLS = 1 << 19;

// Each poll uses up one of `polls_left`, and a wait that succeeds restores them.
__device__ inline void wait_until(const u32 *word, u32 least, u32 &polls_left) {
    for (u32 seen = 0; polls_left; polls_left--) {
        asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(word) : "memory");
        if (seen >= least) {
            polls_left = MOST_POLLS;
            return;
        }
    }
}

// Two blocks take turns to raise a flag that the other polls. A step is one signal, in one direction.
extern "C" __global__ void ping_pong(SondeJob job, u32 *flags) {
    u32 polls_left = MOST_POLLS;
    SondeTimer timer = time_steps<UNROLL>(job, [&](u32 step) {
        u32 *flag = flags + step % LINES * WORDS_APART;
        if (step % 2 != blockIdx.x)
            wait_until(flag, step + 1, polls_left);
        else
            asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(flag), "r"(step + 1) : "memory");
    });
    report_steps(job, timer, !polls_left);
}

// A barrier across the grid, built as cooperative groups build theirs: a fence, an atomic on one
// counter, a poll of that counter, and another fence. The counter moves from line to line.
extern "C" __global__ void grid_barrier(SondeJob job, u32 *counters) {
    u32 polls_left = MOST_POLLS;
    SondeTimer timer = time_steps<UNROLL>(job, [&](u32 step) {
        u32 *counter = counters + step % LINES * WORDS_APART;
        __syncthreads();
        if (threadIdx.x == 0) {
            __threadfence();
            asm volatile("red.relaxed.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
            wait_until(counter, (step / LINES + 1) * gridDim.x, polls_left);
            __threadfence();
        }
        __syncthreads();
    });
    report_steps(job, timer, !polls_left);
}
