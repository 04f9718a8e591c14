/* Fits the arguments that the user wrote to a kernel's parameters, and so builds the buffers and
 * the scalars of a benchmark job. docs/profiling.md lists the forms that an argument can take. */
#ifndef SONDE_ARGUMENTS_H
#define SONDE_ARGUMENTS_H

#include "agent/kernel/build.h"
#include "agent/kernel/launch_config.h"

/* The job's first kernel defines the buffers, and a second one must ask for the same. */
bool benchmark_job_add_kernel(BenchmarkJob *job, const Build *build, const LaunchConfig *config,
                              Error *error);

#endif
