/* Implements --device all, --peer all and --together: the same run is made on every GPU of the
 * machine, or on every pair, each in its own process and with its own run directory. The runs go
 * one after another, or with --together all at once. */
#ifndef SONDE_MULTI_GPU_H
#define SONDE_MULTI_GPU_H

#include "agent/cli/run_options.h"

/* Makes the runs of --together start measuring at the same moment. */
typedef struct {
    size_t size; /* the number of runs */
    /* Nothing is written to this pipe. A read from it returns once every run has closed the write
     * end, either by reaching the barrier or by dying. */
    int gate[2];
} StartBarrier;

/* Waits until every run has reached the barrier, and returns true. A run that does not start
 * together with others passes NULL, and gets false at once. */
bool start_barrier_wait(StartBarrier *barrier);

/* A run that is to be made on every GPU. To give `run_one` state, embed this as the first member of
 * a larger struct. */
typedef struct EveryGpu EveryGpu;
struct EveryGpu {
    /* Makes the run on one GPU. It is called in a child process, with options that name that GPU,
     * its run directory and its results file. `barrier` is NULL without --together. */
    ExitStatus (*run_one)(EveryGpu *self, const SessionOptions *options, StartBarrier *barrier);
    const SessionOptions *options;
    GpuSweep sweep;
    bool together, quiet;
    double sustain_s; /* the length of the sustained load, for the progress message */
};

/* Makes the runs, prints each GPU's output in order, and returns the highest exit status. */
ExitStatus run_every_gpu(EveryGpu *request, Reporter *reporter);

#endif
