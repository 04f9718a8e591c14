// Measures the time from one node of a CUDA graph to the next, by the GPU's own timer. The first record
// keeps the earliest of the nodes' timestamps, and the second record the latest. The time between them
// is divided by the number of nodes. The checksum is the seed once for each node.
//
// The measured time includes each node's own work, so a node here must take hardly longer than a node
// of graph_events. That is why it reads the timer only once, and does not use SondeTimer.
//
// The independent method is graph_events, which times the whole graph with CUDA events.
#include "sonde.cuh"

// Sets the first record's times to the largest value, so that atomicMin keeps the earliest timestamp.
extern "C" __global__ void prepare(SondeJob job) {
    job.records[0].begin_ns = job.records[0].end_ns = ~0ull;
}

extern "C" __global__ void stamp(SondeJob job) {
    u64 now = sonde_ns();
    // There is one thread. Its index keeps the compiler from adding code that merges a warp's atomics.
    SondeRecord &first = job.records[threadIdx.x], &last = job.records[threadIdx.x + 1];
    atomicAdd(&first.proof, job.seed);
    // An atomicMin whose result is unused does not wait for memory. An atomicCAS would wait.
    atomicMin(&first.begin_ns, now);
    atomicMin(&first.end_ns, now);
    last.begin_ns = last.end_ns = now;
}
