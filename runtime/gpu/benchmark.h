/* Runs a benchmark job in the worker: it times a user's kernel, and compares it with a reference.
 * Buffers and loaded code stay from one job to the next. */
#ifndef SONDE_BENCHMARK_H
#define SONDE_BENCHMARK_H

#include "runtime/gpu/device.h"
#include "runtime/python/python.h"
#include "runtime/worker/benchmark_result.h"
#include "runtime/worker/job.h"
#include "runtime/worker/replies.h"

typedef struct Benchmark Benchmark;

/* `harness` is the unit of templates/harness/harness.cu. It and the device must outlive the result.
 */
Benchmark *benchmark_create(Device *device, const CompileUnit *harness, Python *python);
/* Sends a "stage" message before each step, so that the agent can put a deadline on it. `found`
 * holds whatever was found before any failure, and the caller frees it. */
JobResult benchmark_run(Benchmark *benchmark, const BenchmarkJob *job, const Replies *replies,
                        BenchmarkResult *found);
/* It may be NULL. */
void benchmark_free(Benchmark *benchmark);

#endif
