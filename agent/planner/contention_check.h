/* Contention checks: short probes that detect another process on the GPU. One probe detects time
 * slicing, and another detects a process that shares the SMs under MPS. agent/analysis/contention.h
 * says what a detection means for the observations. */
#ifndef SONDE_CONTENTION_CHECK_H
#define SONDE_CONTENTION_CHECK_H

#include "agent/loop/loop.h"

/* Runs a contention check, unless nothing has run since the last one or the templates are hidden.
 */
void contention_check(Loop *loop);
/* Runs a contention check if another process would disturb the measurement of this quantity. */
void contention_check_for(Loop *loop, const Quantity *quantity);
/* Works like contention_check_for, but only once 0.1 s of GPU work has gone unchecked. Without such
 * checks, another process could come and go during one long search. */
void contention_check_if_due(Loop *loop, const Quantity *quantity);
/* Concludes the two quantities that the checks measure from all the checks of the run, unless the
 * user asked for them as targets. */
void contention_conclude(Loop *loop);

#endif
