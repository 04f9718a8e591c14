// The first probe for the latency of an FP32 addition. One thread adds 1 to a counter again and
// again, so each addition waits for the one before. The host divides the cycles by the additions.
// The counter's final value is the checksum: it is right only if every addition ran.
#include "sonde.cuh"

// The loop's own instructions are timed too, so many additions stand between two branches. The
// manifest makes the number of additions a multiple of this.
constexpr int UNROLLED = 512;

// The manifest names this kernel, so it must be extern "C". `job` is always the first argument, and
// the manifest's "arguments" follow it. Since `one` is an argument, the compiler cannot know it.
extern "C" __global__ void chain(SondeJob job, float one) {
    // The seed changes between experiments, so a kernel cannot pass with a fixed answer. Adding the
    // thread's index keeps the compiler from moving the chain to the warp's uniform datapath.
    float counter = job.seed + threadIdx.x;
    SondeTimer timer;
    timer.start();
    // The amount of work comes from the job, so the kernel does what the manifest declares.
#pragma unroll 1
    for (u32 left = job.operations / UNROLLED; left; left--) {
#pragma unroll
        for (int i = 0; i < UNROLLED; i++)
            asm volatile("add.rn.f32 %0, %0, %1;" : "+f"(counter) : "f"(one));
    }
    timer.stop();
    timer.report(job, 0);
    // FP32 counts exactly up to 2^24, which the manifest's "max" stays well below.
    job.records[0].proof = counter;
}
