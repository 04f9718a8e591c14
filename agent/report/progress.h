/* The hooks of an unattended run: they show which probe is running, and any that broke. */
#ifndef SONDE_PROGRESS_H
#define SONDE_PROGRESS_H

#include "agent/loop/loop.h"
#include "agent/report/console.h"

typedef struct {
    LoopHooks hooks;
    Console *console;
    const Probe *last_probe;
    const Quantity *last_quantity;
} ProgressLine;

ProgressLine progress_line(Console *console);

#endif
