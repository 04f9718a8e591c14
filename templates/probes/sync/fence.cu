// Measures what a write and the fence after it cost one thread, as in __threadfence. The writes go to
// 64 lines in turn, so the result is a mean over the slices of L2. The checksum is the last write.
//
// A quantity's two methods write in different ways. A block's fence waits longer for a reduction than
// for a store, so its methods are stores of two widths.
#include "steps.cuh"

constexpr int SCOPE = {{scope}}, UNROLL = 16, LINES = 64, WORDS_APART = 1056;
enum Write { STORE, REDUCTION, SHORT_STORE };
constexpr Write WRITE = Write({{write}});

extern "C" __global__ void latency(SondeJob job, u32 *data) {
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
    report_steps(job, timer, __ldcg(data + last % LINES * WORDS_APART) - last);
}
