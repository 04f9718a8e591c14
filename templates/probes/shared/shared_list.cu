// Measures the latency of shared memory. One thread, which cannot cause a bank conflict, makes a
// pointer chase through consecutive 16-bit links. The latency is the slope of cycles against hops,
// and the checksum is the link on which the chase ends.
//
// The independent method is shared_ring.cu, which uses a whole warp and 32-bit loads. This file has its own timed
// loop, so that a mistake in one loop cannot affect both.
#include "line.cuh"

extern __shared__ unsigned short links[];

extern "C" __global__ void chase(SondeJob job) {
    u32 count = line_count(job), base = sonde_shared_address(links);
    for (u32 i = 0; i < count; i++)
        links[i] = base + 2 * ((i + 1) % count);

    u32 at = base + 2 * stretch_start(job, blockIdx.x);
    SondeTimer timer;
    timer.start();
#pragma unroll 1
    for (u32 left = job.operations / 32; left; left--) {
#pragma unroll
        for (int i = 0; i < 32; i++)
            asm volatile("ld.volatile.shared.u16 %0, [%0];" : "+r"(at)::"memory");
    }
    timer.stop();
    timer.report(job, blockIdx.x);
    job.records[blockIdx.x].proof = (at - base) / 2;
}
