// Shared parts of the contention checks, which detect another process on the GPU. Each check
// watches for job.operations nanoseconds.
#pragma once
#include "sonde.cuh"

// A pause longer than this means that the kernel was preempted. It is well above the tick of the
// coarsest nanosecond timer.
constexpr u64 GAP_NS = 50000;

// Tells whether a check may stop. A launch begins with a fresh time slice. So a check that has seen
// a gap runs on until the end of another gap, and then covers whole turns of both processes. It
// gives up waiting for that after three times the requested time.
__device__ inline bool watch_is_over(const SondeJob &job, u64 elapsed, bool any_gap, bool gap_now) {
    return elapsed >= job.operations && (!any_gap || gap_now || elapsed >= 3 * job.operations);
}
