// What the probes that look for another process have in common.
#pragma once
#include "sonde.cuh"

constexpr u64 GAP_NS = 50000; // well over the coarsest timer's tick

// A watch begins with a slice of its own. Once it has seen a gap it tries to end with one, so that
// it covers whole turns.
__device__ inline bool watch_is_over(const SondeJob &job, u64 elapsed, bool any_gap, bool gap_now) {
    return elapsed >= job.operations && (!any_gap || gap_now || elapsed >= 3 * job.operations);
}
