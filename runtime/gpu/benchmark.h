/* The worker's side of a trial: it launches, compares and times a user's kernels. */
#ifndef SONDE_BENCHMARK_H
#define SONDE_BENCHMARK_H

#include "runtime/gpu/device.h"
#include "runtime/worker/benchmark_job.h"
#include "runtime/worker/job.h"

/* Takes each message of progress. False if nobody listens any more. */
typedef struct Progress Progress;
struct Progress {
    bool (*tell)(Progress *self, json_t *message);
};

/* A new object with the "contenders" and, for two, the "buffers". `result` gets any failure. */
json_t *benchmark_run(Device *device, const KernelTrial *trial, Progress *progress,
                      JobResult *result);

#endif
