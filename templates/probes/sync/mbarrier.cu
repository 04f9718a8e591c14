// Measures the latency of an mbarrier in shared memory, alone and with a copy by the tensor memory
// accelerator (TMA). One thread starts a phase and waits for its end. The checksum is the parity that
// the barrier ends on, and for a copy also its data.
//
// One method polls with test_wait, and the other lets try_wait suspend the thread.
#include "steps.cuh"

constexpr bool SUSPENDS = {{suspends}};
constexpr int UNROLL = 16, LINES = 64, WORDS_APART = 1056;

__device__ inline u32 has_ended(u32 barrier, u32 phase) {
    u32 has;
    if (SUSPENDS)
        asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
                     : "=r"(has)
                     : "r"(barrier), "r"(phase % 2)
                     : "memory");
    else
        asm volatile("{.reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
                     : "=r"(has)
                     : "r"(barrier), "r"(phase % 2)
                     : "memory");
    return has;
}

__device__ inline u32 new_barrier() {
    __shared__ u64 state;
    u32 barrier = sonde_shared_address(&state);
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;\nfence.proxy.async.shared::cta;" ::"r"(barrier)
                 : "memory");
    return barrier;
}

extern "C" __global__ void arrive_and_wait(SondeJob job) {
    const u32 barrier = new_barrier();
    SondeTimer timer = time_steps<UNROLL>(job, [&](u32 step) {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
        while (!has_ended(barrier, step)) {
        }
    });
    report_steps(job, timer, !has_ended(barrier, UNROLL + (u32)job.operations - 1));
}

// Every word of `data` is 7. The copies read 64 lines in turn, which all stay in L2.
extern "C" __global__ void copy_and_wait(SondeJob job, const u32 *data) {
    __shared__ __align__(16) u32 landed[4];
    landed[0] = 0;
    const u32 barrier = new_barrier();
    SondeTimer timer = time_steps<UNROLL>(job, [&](u32 step) {
        asm volatile(
            "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 16;\n"
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], 16, [%0];" ::"r"(barrier),
            "r"(sonde_shared_address(landed)), "l"(data + step % LINES * WORDS_APART)
            : "memory");
        while (!has_ended(barrier, step)) {
        }
    });
    report_steps(job, timer, landed[0] - 7);
}
