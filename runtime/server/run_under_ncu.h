/* Reads the GPU's counters for kernels that sonde launches itself. ncu can only profile a process
 * that it starts, so the worker starts a second worker under ncu, and sends the kernels to that. */
#ifndef SONDE_RUN_UNDER_NCU_H
#define SONDE_RUN_UNDER_NCU_H

#include "runtime/ncu/capture.h"
#include "runtime/worker/benchmark_job.h"
#include "runtime/worker/job.h"

/* Returns the request's "metrics", and sets its error if one is not a plain metric name. */
StringList field_metrics(Fields request);
/* Returns the reply to a "count" request, which asks for some metrics of some probes' jobs. Returns
 * NULL if the request is malformed. */
json_t *count_under_ncu(Fields request, int device);

typedef struct {
    int device;
    const char *directory;     /* receives report.ncu-rep and report.log */
    const char *source_folder; /* where ncu looks for source files that are missing; may be NULL */
    double timeout_s;
    CaptureObserver *observer; /* may be NULL */
} KernelCaptureOptions;

/* Collects every metric for each step of the job, whose purpose must be PURPOSE_PROFILE. */
void capture_under_ncu(const BenchmarkJob *job, KernelCaptureOptions options, Capture *capture);

#endif
