// Measures what a write and the fence after it cost one thread, as in __threadfence. The writes go to
// 64 lines in turn, so the result is a mean over the slices of L2. The checksum is the last write.
//
// A quantity's two methods write in different ways. A block's fence waits longer for a reduction than
// for a store, so its methods are stores of two widths.
#include "steps.cuh"

constexpr int SCOPE = {{scope}}, UNROLL = 16, LINES = 64, WORDS_APART = 1056;
enum Write { STORE, REDUCTION, SHORT_STORE };
constexpr Write WRITE = Write({{write}});

// Adds to `error` unless the last write arrived.
__device__ inline SondeTimer time_fences(const SondeJob &job, u32 *data, u32 &error) {
    SondeTimer timer = time_steps<UNROLL>(job, [&](u32 step) {
        u32 *word = data + step % LINES * WORDS_APART;
        if (WRITE == REDUCTION)
            asm volatile("red.global.max.u32 [%0], %1;" ::"l"(word), "r"(step) : "memory");
        else if (WRITE == SHORT_STORE)
            asm volatile("st.global.u16 [%0], %1;" ::"l"(word), "r"(step) : "memory");
        else
            asm volatile("st.global.u32 [%0], %1;" ::"l"(word), "r"(step) : "memory");
        if (SCOPE == 0)
            __threadfence_block();
        if (SCOPE == 1)
            __threadfence();
        if (SCOPE == 2)
            __threadfence_system();
    });
    const u32 last = UNROLL + (u32)job.operations - 1;
    error += __ldcg(data + last % LINES * WORDS_APART) - last;
    return timer;
}

extern "C" __global__ void latency(SondeJob job, u32 *data) {
    u32 error = 0;
    const SondeTimer timer = time_fences(job, data, error);
    report_steps(job, timer, error);
}

// What the blocks that have had their turn hand on to the next.
struct Totals {
    u32 turns, error;
    u64 cycles, ns;
};

// A fence that leaves the SM may take longer from some SMs than from others. So the blocks, which are
// on different SMs, share the steps and take turns. Each has its own word in each line. A block gives up
// waiting after a second, and the checksum is then wrong.
extern "C" __global__ void latency_over_sms(SondeJob job, u32 *data, volatile Totals *totals) {
    const u64 launched_ns = sonde_ns();
    while (totals->turns != blockIdx.x) {
        if (sonde_ns() - launched_ns > 1000000000)
            return;
        __nanosleep(500);
    }
    __threadfence();
    SondeJob share = job;
    share.operations /= gridDim.x;
    u32 error = totals->error;
    const SondeTimer own = time_fences(share, data + blockIdx.x, error);
    const u64 cycles = totals->cycles + own.cycles, ns = totals->ns + own.end_ns - own.begin_ns;
    totals->error = error;
    totals->cycles = cycles;
    totals->ns = ns;
    __threadfence();
    totals->turns = blockIdx.x + 1;
    if (blockIdx.x + 1 == gridDim.x) {
        SondeTimer{own.end_ns - ns, own.end_ns, cycles}.report(job, 0);
        job.records[0].proof = job.seed + job.operations + error;
    }
}
