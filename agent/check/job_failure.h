/* Puts into words why a job with a user's kernels failed. */
#ifndef SONDE_JOB_FAILURE_H
#define SONDE_JOB_FAILURE_H

#include "agent/kernel/problem.h"
#include "runtime/worker/benchmark_client.h"

/* Says why the job failed, and which kernel the worker was busy with. */
void job_failure_describe(const Worker *worker, const KernelProblem *problem,
                          const BenchmarkJob *job, const BenchmarkReply *reply, Error *error);

#endif
