// The worker's own kernels, which run around each launch of a user's kernel. runtime/gpu/harness.c
// launches them.
#include "templates/harness/buffer_task.h"

extern "C" __global__ void sonde_buffer_task(BufferTask task) {
    Share share = {blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x};
    run_buffer_task(&task, share);
}

// Empties the caches. It only reads, which leaves the cache lines clean, so the timed kernel has
// nothing to write back. Its store never happens, and only keeps the compiler from removing the load.
extern "C" __global__ void sonde_evict(uint4 *words) {
    uint4 word = words[blockIdx.x * blockDim.x + threadIdx.x];
    if (word.x == 1 && word.y == 2 && word.z == 3 && word.w == 4) words->x = 0;
}

__device__ inline Bits now_ns() {
    Bits ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

// Runs last before a user's kernel. Each block takes all of an SM's shared memory, and fills it with
// bytes that are NaN as floats. One thread then waits until the host has queued the timed launches and
// set `gate` to `ticket`, so that the host's delays are not timed.
extern "C" __global__ void sonde_dirty_and_wait(unsigned shared_words, const volatile unsigned *gate,
                                                unsigned ticket, unsigned most_ns) {
    extern __shared__ unsigned shared[];
    for (unsigned i = threadIdx.x; i < shared_words; i += blockDim.x)
        ((volatile unsigned *)shared)[i] = 0xFFF1FFF1 + (ticket + i) % 14;
    if (blockIdx.x == 0 && threadIdx.x == 0)
        for (Bits began = now_ns(); *gate != ticket && now_ns() - began < most_ns;) {}
}

// Reads the timer for a while. A long pause between two readings is another process's time slice.
extern "C" __global__ void sonde_watch(Bits *longest_pause_ns, unsigned duration_ns) {
    Bits began = now_ns(), longest = 0;
    for (Bits last = began, now; last - began < duration_ns; last = now) {
        now = now_ns();
        longest = max(longest, now - last);
    }
    *longest_pause_ns = longest;
}

// Does 64 multiply-adds a round in each thread, in eight independent chains.
extern "C" __global__ void sonde_multiply_add(float *sink, unsigned rounds, float factor) {
    float x[8], sum = 0;
    for (int i = 0; i < 8; i++) x[i] = threadIdx.x + i;
#pragma unroll 2
    for (unsigned round = 0; round < rounds; round++)
#pragma unroll
        for (int i = 0; i < 64; i++) x[i % 8] = fmaf(x[i % 8], factor, 0.5f);
    for (int i = 0; i < 8; i++) sum += x[i];
    if (sum < 0) *sink = sum;
}
