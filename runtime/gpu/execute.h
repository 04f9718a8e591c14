/* Runs the steps of one job on the GPU, times them, and reads back the records that its kernels
 * wrote. */
#ifndef SONDE_EXECUTE_H
#define SONDE_EXECUTE_H

#include "runtime/gpu/device.h"
#include "runtime/worker/job.h"

/* Is called just before and just after the timed step, each time with the GPU idle. To give it
 * state, embed it as the first member of a larger struct. */
typedef struct StepWatcher StepWatcher;
struct StepWatcher {
    void (*before)(StepWatcher *self);
    void (*after)(StepWatcher *self);
};

typedef struct {
    double millijoules; /* NVML's count since the driver was loaded, or NaN */
    int64_t at_ns;
} EnergyReading;

typedef struct {
    Device *device;
    const Job *job;
    JobResult *result; /* receives the outcome and the sensor readings, but not the runs */
    CUmodule module;
    CUfunction functions[MAX_STEPS]; /* each step's kernel, or NULL if the step has none */
    CUgraphExec graphs[MAX_STEPS];   /* NULL for a step that is no graph */
    EnergyReading first_energy;      /* before the first repeat, if the job counts energy */
    CUdeviceptr buffers[MAX_BUFFERS];
    CUtexObject textures[MAX_STEPS][MAX_ARGUMENTS]; /* 0 for an argument that is not a texture */
    StepWatcher *watcher;                           /* may be NULL */
} Execution;

/* Returns whether `code` is CUDA_SUCCESS. If it is not, the result gets the matching outcome and a
 * message that starts with `doing`. */
bool result_check(JobResult *result, const Driver *driver, CUresult code, const char *doing);

/* Loads the code and sets up the job's buffers. On failure it returns false, with the cause in the
 * result. The caller must call execution_end, whether or not this succeeds. */
bool execution_begin(Execution *execution, const Code *code);
/* Runs repeat number `round` of the job, counted from 0. On failure it returns false, with the
 * cause in the result. */
bool execution_run(Execution *execution, unsigned round, Run *run);
/* Records the timed kernel's registers and static shared memory, and unloads the code. */
void execution_end(Execution *execution);

#endif
