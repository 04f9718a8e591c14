// Measures a cluster's barrier, as the time that each further barrier adds to a hand-over between two
// blocks (see bursts.cuh). Before each burst of barriers, each block takes a count from its own shared
// memory, adds 1, and writes it into the other's. The count is the checksum, and comes out right only
// if the barriers really held each block back for the other.
//
// Each barrier here is a sequentially consistent fence and a relaxed arrival. The other probe, in
// cluster.cu, arrives with release semantics, as cluster.sync does, and has nothing between its barriers.
#include "bursts.cuh"
#include "cluster.cuh"

extern "C" __global__ void __cluster_dims__(2, 1, 1) relay(SondeJob job, u32 bursts, u32 length) {
    // The two slots are used in turn, so that a count is not overwritten before it is read.
    __shared__ u32 counts[2];
    if (threadIdx.x < 2)
        counts[threadIdx.x] = 0;
    sync_cluster();
    const u32 others_counts = in_other_block(counts);
    auto barrier = [] {
        asm volatile("fence.sc.cluster;\n"
                     "barrier.cluster.arrive.relaxed.aligned;\n"
                     "barrier.cluster.wait.aligned;" ::
                         : "memory");
    };
    SondeTimer timer = time_bursts(job, bursts, length, barrier, [&](u32 burst) {
        if (threadIdx.x == 0)
            asm volatile("st.shared::cluster.u32 [%0], %1;" ::"r"(others_counts + (burst + 1) % 2 * 4),
                         "r"(counts[burst % 2] + 1)
                         : "memory");
    });
    const u32 hand_overs = BURSTS_A_PASS + bursts;
    report_steps(job, timer, counts[hand_overs % 2] - hand_overs);
}
