#include "sonde.cuh"

// Keeps the stream busy while the host queues the train, so that the host's pace does not show.
extern "C" __global__ void hold_up(SondeJob, u32 ns) {
    for (u64 began = sonde_ns(); sonde_ns() - began < ns;) {
    }
}

// As near to an empty kernel as can still show that it ran.
extern "C" __global__ void tick(SondeJob job) { atomicAdd(&job.records[0].proof, job.seed); }
