/* The built-in planner. It decides which quantities to measure, in which order and by which of
 * their listed methods, and when to conclude them. It needs no language model. */
#ifndef SONDE_PLANNER_H
#define SONDE_PLANNER_H

#include "agent/loop/loop.h"

/* Measures and concludes every target that is still open. */
void planner_run(Loop *loop);
/* Does the work that ends every run, whether the planner or a model drove it. It answers the
 * targets that a model has no say in, reads ncu's counters, and profiles the spec's program. With
 * `measures_baseline` it also measures the quantities that reveal a locked clock, masked SMs or a
 * lowered shared memory limit. */
void planner_finish(Loop *loop, bool measures_baseline);
/* Measures and concludes the quantity with this id, after the quantities that it needs. */
void planner_measure(Loop *loop, const char *quantity);
/* Measures and concludes what must be known before this probe of the quantity can run. */
void planner_prepare(Loop *loop, const Quantity *quantity, const Probe *probe);
/* Runs the quantity's listed methods, and leaves the conclusion to the caller. */
void planner_observe(Loop *loop, const Quantity *quantity);
/* Returns the compile units that the planner will most likely need for these target names on any
 * GPU, in the order of need. `targets` may be NULL, which gives an empty list. */
CompileUnits planner_forecast(const Loop *loop, const StringList *targets);
/* Has the open worker compile all the kernels that the targets need on its architecture, in the
 * order of need. */
void planner_compile_ahead(const Loop *loop, const StringList *targets);

#endif
