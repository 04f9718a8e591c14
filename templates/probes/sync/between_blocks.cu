// Measures how long blocks on different SMs take to hear from each other through global memory. A
// thread gives up after a set number of polls, so the kernels end even if a block never runs, and the
// checksum is then wrong.
//
// A quantity's two methods use words of different widths, which lie in different lines.
#include "steps.cuh"

constexpr bool IS_WIDE = {{wide}};
constexpr int UNROLL = 2, LINES = 64, WORDS_APART = IS_WIDE ? 992 : 1056;
constexpr u32 MOST_POLLS = 1 << 19;

__device__ inline u32 poll(const u32 *word) {
    u32 low, high = 0;
    if (IS_WIDE)
        asm volatile("{ .reg .b64 both; ld.relaxed.gpu.global.u64 both, [%2]; mov.b64 {%0, %1}, both; }"
                     : "=r"(low), "=r"(high)
                     : "l"(word)
                     : "memory");
    else
        asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(low) : "l"(word) : "memory");
    return low | high;
}

__device__ inline void raise(u32 *flag, u32 value) {
    if (IS_WIDE)
        asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(flag), "l"((u64)value) : "memory");
    else
        asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
}

__device__ inline void arrive(u32 *counter) {
    if (IS_WIDE)
        asm volatile("red.relaxed.gpu.global.add.u64 [%0], 1;" ::"l"(counter) : "memory");
    else
        asm volatile("red.relaxed.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}

// Each poll uses up one of `polls_left`, and a wait that succeeds restores them.
__device__ inline void wait_until(const u32 *word, u32 least, u32 &polls_left) {
    for (; polls_left; polls_left--) {
        if (poll(word) >= least) {
            polls_left = MOST_POLLS;
            return;
        }
    }
}

// The blocks hand a signal on, by raising a flag that the next one polls. Some pairs of SMs are further
// apart than others, so each lap goes round the blocks with another stride. The number of blocks
// is prime, so every block signals every other equally often. A step is one signal.
//
// Neighbouring blocks often share a partition of L2. So the grid covers the GPU, the blocks that take part
// are spread evenly over it, and each repeat takes other ones.
extern "C" __global__ void relay(SondeJob job, u32 *flags) {
    constexpr u32 BLOCKS = 11;
    const u32 blocks_apart = gridDim.x / BLOCKS, share = blockIdx.x / blocks_apart;
    const u32 chosen = share ? (u32)job.round % blocks_apart : 0; // Block 0 always takes part, as it reports.
    const u32 place = blockIdx.x % blocks_apart == chosen ? share : BLOCKS;
    u32 polls_left = MOST_POLLS;
    SondeTimer timer = time_steps<1>(job, [&](u32 step) {
        const u32 stride = 1 + step / BLOCKS % (BLOCKS - 1);
        if (step * stride % BLOCKS != place)
            return;
        u32 *next = flags + (step + 1) % LINES * WORDS_APART;
        asm volatile("" : "+l"(next)); // so that the address is ready before the signal comes
        wait_until(flags + step % LINES * WORDS_APART, step, polls_left);
        raise(next, step + 1);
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
            arrive(counter);
            wait_until(counter, (step / LINES + 1) * gridDim.x, polls_left);
            __threadfence();
        }
        __syncthreads();
    });
    report_steps(job, timer, !polls_left);
}
