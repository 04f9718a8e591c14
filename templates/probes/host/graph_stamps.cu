// Measures the time from one node of a CUDA graph to the next, by the GPU's own timer. Only the first
// node's start stays in the first record, and only the last node's end in the second. The time between
// them is divided by the number of nodes. The checksum is the seed once for each node.
//
// The independent method is graph_events, which times the whole graph with CUDA events.
#include "sonde.cuh"

extern "C" __global__ void stamp(SondeJob job) {
    SondeTimer timer;
    timer.start();
    atomicAdd(&job.records[0].proof, job.seed);
    timer.stop();
    // No result is used, so that the kernel does not wait for memory.
    atomicCAS(&job.records[0].begin_ns, 0, timer.begin_ns);
    atomicCAS(&job.records[0].end_ns, 0, timer.end_ns);
    timer.report(job, 1);
}
