/* Compares what a kernel says that its work took with what the worker timed itself. The worker's
 * time includes a fixed cost of launching, so the two are compared by how much they grow between
 * two amounts of work. */
#ifndef SONDE_WORKER_TIMER_H
#define SONDE_WORKER_TIMER_H

#include "agent/analysis/check_code.h"

/* Applies the check to a model's probe, between `check->control` and `check->point`. A kernel whose
 * timer is off by more than the tolerance is refused. */
bool check_worker_timer(const CodeCheck *check, Assurance *assurance, Flaw *flaw);
/* Whether the worker's timer confirms a template's, within the tolerance. Without a control, the
 * cost of launching counts as a difference, so the launch must be long. */
bool worker_timer_confirms(const CodeCheck *check);

#endif
