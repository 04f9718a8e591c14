// Measures a cluster of two blocks: the latency and the bandwidth of reading the other block's shared
// memory, and the cluster's barrier. Each word of shared memory holds an address or a 1, so the loads
// give the checksum.
//
// The two methods for memory use loads of different widths. The barrier's loop holds nothing else,
// and its other probe is cluster_relay.cu.
#include "cluster.cuh"

constexpr bool IS_WIDE = {{wide}};

// Each block writes the other's link, which points at itself. Only a cluster's first block chases.
// Some clusters' SMs are further apart than others', so there are many, each with a record.
extern "C" __global__ void __cluster_dims__(2, 1, 1) chase(SondeJob job) {
    __shared__ __align__(16) u64 link[2];
    u64 start;
    asm volatile("mapa.u64 %0, %1, %2;" : "=l"(start) : "l"(link), "r"(blockIdx.x % 2 ^ 1));
    sync_cluster();
    asm volatile("st.v2.u64 [%0], {%0, %0};" ::"l"(start) : "memory");
    sync_cluster();
    u64 at = start, second = start;
    SondeTimer timer = {};
    if (blockIdx.x % 2 == 0)
        timer = time_steps<64>(job, [&](u32) {
            if (IS_WIDE)
                asm volatile("ld.volatile.v2.u64 {%0, %1}, [%0];" : "+l"(at), "=l"(second));
            else
                asm volatile("ld.volatile.u64 %0, [%0];" : "+l"(at));
        });
    sync_cluster();
    if (blockIdx.x % 2 == 0) {
        timer.report(job, blockIdx.x / 2);
        job.records[blockIdx.x / 2].proof = job.seed + job.operations + (at != start || second != start);
    }
}

// Both blocks read, and the first is timed and counted.
extern "C" __global__ void __cluster_dims__(2, 1, 1) __launch_bounds__(1024, 1)
    stream(SondeJob job, u32 steps) {
    constexpr int WIDTH = IS_WIDE ? 16 : 8, UNROLL = 8;
    __shared__ uint4 vectors[1024];
    vectors[threadIdx.x] = make_uint4(1, 1, 1, 1);
    sync_cluster();
    const u32 own = in_other_block(vectors) + threadIdx.x * WIDTH;
    time_work(job, [&] {
        u32 words_seen = 0;
#pragma unroll 1
        for (; steps; steps -= UNROLL) {
#pragma unroll
            for (int i = 0; i < UNROLL; i++) {
                uint4 words = {};
                if (IS_WIDE)
                    asm volatile("ld.volatile.shared::cluster.v4.u32 {%0, %1, %2, %3}, [%4];"
                                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                                 : "r"(own));
                else
                    asm volatile("ld.volatile.shared::cluster.v2.u32 {%0, %1}, [%2];"
                                 : "=r"(words.x), "=r"(words.y)
                                 : "r"(own));
                words_seen += words.x + words.y + words.z + words.w;
            }
        }
        return (u64)words_seen * (blockIdx.x ? 0 : 4);
    });
    sync_cluster();
}

extern "C" __global__ void __cluster_dims__(2, 1, 1) barrier(SondeJob job) {
    report_steps(job, time_steps<16>(job, [](u32) { sync_cluster(); }), 0);
}
