// Measures the latency of Hopper's largest wgmma, in FP16. One warpgroup issues a product and waits
// for it before the next. The checksum is the number of products that the accumulators show.
//
// One method has A in shared memory, and the other in registers.
#include "steps.cuh"
#include "wgmma.cuh"

constexpr int TYPE = 0, UNROLL = 16;

extern "C" __global__ void __launch_bounds__(128, 1) latency(SondeJob job) {
    __shared__ __align__(128) uint4 a_tile[64 * 2], b_tile[256 * 2];
    Tensor<TYPE>::lay_out(job, false, (u32 *)a_tile, sizeof a_tile / 4);
    Tensor<TYPE>::lay_out(job, true, (u32 *)b_tile, sizeof b_tile / 4);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    const u64 a = describe(a_tile), b = describe(b_tile);
    const u32 adds = 1;
    u32 words[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        words[i] = Tensor<TYPE>::fragment(job, false, i);
        asm volatile("" : "+r"(words[i]));
    }
    u32 d[RESULTS] = {};
    pin(d);
    SondeTimer timer = time_steps<UNROLL>(job, [&](u32) {
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        if ({{a_in_registers}})
            WGMMA_AS("k16.f32.f16.f16", "{%130,%131,%132,%133}", ", 1, 1, 0", "r"(words[0]),
                     "r"(words[1]), "r"(words[2]), "r"(words[3]));
        else
            WGMMA_AS("k16.f32.f16.f16", "%130", ", 1, 1, 0, 0", "l"(a));
        asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;" ::: "memory");
    });
    pin(d);
    // A product adds 4 to each result.
    report_steps(job, timer, Tensor<TYPE>::sum(d) / (4 * RESULTS) - UNROLL - (u32)job.operations);
}
