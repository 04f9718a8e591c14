/* The hooks of a run that nobody steps through. They show which probe is running and how many
 * targets are done, and report any probe that did not compile or that crashed. */
#ifndef SONDE_PROGRESS_H
#define SONDE_PROGRESS_H

#include "agent/display/console.h"
#include "agent/loop/loop.h"

/* How many targets have a conclusion, and the sizes that the ledger had when they were counted. */
typedef struct {
    size_t done;
    size_t targets, conclusions, model_turns;
} TargetCount;

typedef struct {
    LoopHooks hooks;
    Console *console;
    const Probe *last_probe;
    const Quantity *last_quantity;
    TargetCount count;
} ProgressLine;

ProgressLine progress_line(Console *console);

#endif
