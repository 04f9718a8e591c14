/* --device all and --together: a process and a run directory for each GPU. */
#ifndef SONDE_MULTI_GPU_H
#define SONDE_MULTI_GPU_H

#include "agent/cli/options.h"
#include "agent/loop/spec.h"

/* The runs that go together. */
typedef struct {
    size_t size;
    int gate[2]; /* a pipe, which ends once every run has closed its side or died */
} StartBarrier;

/* Waits until all are ready. False, at once, for a run that is alone: `company` is NULL then. */
bool start_barrier_wait(StartBarrier *barrier);

typedef ExitStatus (*RunOneCard)(Options *options, Spec *spec, StartBarrier *barrier);
ExitStatus run_every_card(const Options *options, Spec *spec, RunOneCard run);

#endif
