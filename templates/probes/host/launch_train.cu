// Measures the time that each further kernel launch costs on the GPU. A series of nearly empty
// kernels is queued in one CUDA stream, and the time between two events around the series is
// divided by their number. The checksum is the seed once for each launch. This quantity has no
// second method.
#include "sonde.cuh"

// Keeps the CUDA stream busy while the host queues the timed launches, so that the host's own time
// for each launch is not measured.
extern "C" __global__ void hold_up(SondeJob, u32 ns) {
    for (u64 began = sonde_ns(); sonde_ns() - began < ns;) {
    }
}

// The timed kernel. It does only what is needed to show that it ran.
extern "C" __global__ void tick(SondeJob job) { atomicAdd(&job.records[0].proof, job.seed); }
