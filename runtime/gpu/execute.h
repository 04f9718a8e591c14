/* Carries out one job's steps on the device and times them. */
#ifndef SONDE_EXECUTE_H
#define SONDE_EXECUTE_H

#include "runtime/gpu/device.h"
#include "runtime/worker/job.h"

typedef struct {
    Device *device;
    const Job *job;
    JobResult *result; /* gets the outcome, not the runs */
    CUmodule module;
    CUfunction functions[MAX_STEPS];
    CUdeviceptr buffers[MAX_BUFFERS];
} Execution;

/* True for success; otherwise the result gets the outcome that the code stands for. */
bool result_check(JobResult *result, const Driver *driver, CUresult code, const char *doing);

/* Each returns false once the result holds a failure. Call execution_end in any case. */
bool execution_begin(Execution *execution, const Code *code);
bool execution_run(Execution *execution, unsigned round, Run *run);
void execution_end(Execution *execution);

#endif
