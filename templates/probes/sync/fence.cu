// Measures what a write and the fence after it cost one thread, as in __threadfence. The writes go to
// 64 lines in turn, so the result is a mean over the slices of L2. The checksum is the last write.
//
// One method writes with a store, and the other with a reduction.
#include "steps.cuh"

constexpr int SCOPE = {{scope}}, UNROLL = 16, LINES = 64, WORDS_APART = 1056;
constexpr bool REDUCES = {{reduces}};

extern "C" __global__ void latency(SondeJob job, u32 *data) {
    SondeTimer timer = time_steps<UNROLL>(job, [&](u32 step) {
        u32 *word = data + step % LINES * WORDS_APART;
        if (REDUCES)
            asm volatile("red.global.max.u32 [%0], %1;" ::"l"(word), "r"(step) : "memory");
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
    report_steps(job, timer, __ldcg(data + last % LINES * WORDS_APART) - last);
}
