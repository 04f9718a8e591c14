/* The worker's side of a benchmark: it launches a user's kernels, compares what they write, and
 * times them. */
#ifndef SONDE_BENCHMARK_H
#define SONDE_BENCHMARK_H

#include "runtime/gpu/device.h"
#include "runtime/gpu/replies.h"
#include "runtime/worker/benchmark_job.h"
#include "runtime/worker/job.h"

/* Sends a "stage" message before each step, so that the agent can put a deadline on it. `found`
 * receives what was measured, as far as the job got, and the return value has its outcome. */
JobResult benchmark_run(Device *device, const BenchmarkJob *job, const Replies *replies,
                        BenchmarkResult *found);

#endif
