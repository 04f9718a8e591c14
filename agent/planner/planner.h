/* The built-in planner: it needs no model, only the methods that the quantities list. */
#ifndef SONDE_PLANNER_H
#define SONDE_PLANNER_H

#include "agent/loop/loop.h"

/* Measures and concludes every target that is still open. */
void planner_run(Loop *loop);
/* What is left whoever drove the run: the targets that need no model, what every run checks about
 * its surroundings, the counters, and the spec's program. */
void planner_finish(Loop *loop, bool may_survey);
void planner_measure(Loop *loop, const char *quantity);
/* Measures and concludes what must be known before this probe of the quantity can run. */
void planner_prepare(Loop *loop, const Quantity *quantity, const Probe *probe);
/* Runs the quantity's own methods, and leaves the conclusion to the caller. */
void planner_observe(Loop *loop, const Quantity *quantity);
/* The compile units that these targets will most likely need, in order of need. */
CompileUnits planner_forecast(const Loop *loop, json_t *targets);

#endif
