/* --device all and --together: a process and a run directory for each GPU. */
#ifndef SONDE_MULTI_GPU_H
#define SONDE_MULTI_GPU_H

#include "agent/cli/run_options.h"

/* The runs that go together. */
typedef struct {
    size_t size;
    int gate[2]; /* a pipe, which ends once every run has closed its side or died */
} StartBarrier;

/* Waits until all are ready. False, at once, for a run that is alone: `company` is NULL then. */
bool start_barrier_wait(StartBarrier *barrier);

/* The same run, to be made on every GPU. Embed it as a struct's first member to give it state. */
typedef struct EveryGpu EveryGpu;
struct EveryGpu {
    /* Is called in a process of its own, with options that name one GPU and its paths. */
    ExitStatus (*run_one)(EveryGpu *self, const SessionOptions *options, StartBarrier *barrier);
    const SessionOptions *options;
    bool together, quiet;
    double sustain_s;
};

/* Prints each GPU's result in turn, and gives the worst exit status. */
ExitStatus run_every_gpu(EveryGpu *request, Reporter *reporter);

#endif
