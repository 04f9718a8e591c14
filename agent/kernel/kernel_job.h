/* Makes the benchmark job for a kernel, or for a kernel and its reference on the same buffers. */
#ifndef SONDE_KERNEL_JOB_H
#define SONDE_KERNEL_JOB_H

#include "agent/kernel/candidate.h"

/* A built candidate, with its own configuration or with that of a further case. */
typedef struct {
    const Candidate *candidate; /* NULL for no reference */
    const LaunchConfig *config;
} ConfiguredKernel;

/* Free the job whether or not this succeeds. */
bool kernel_job_make(ConfiguredKernel new, ConfiguredKernel reference, BenchmarkJob *job,
                     Error *error);

#endif
