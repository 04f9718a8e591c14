/* The overseer of an unattended run: one line on standard error, redrawn on a terminal. */
#ifndef SONDE_PROGRESS_H
#define SONDE_PROGRESS_H

#include "agent/loop/loop.h"

typedef struct {
    LoopHooks hooks;
    bool quiet, redraws, drawn;
    const Probe *last_probe;
    const Quantity *last_quantity;
} ProgressLine;

ProgressLine progress_line(bool quiet);
void progress_clear(ProgressLine *line);

#endif
