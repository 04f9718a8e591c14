/* The built-in planner: it needs no model, only the methods that the quantities list. */
#ifndef SONDE_PLANNER_H
#define SONDE_PLANNER_H

#include "agent/loop/loop.h"

/* Measures and concludes every target that is still open. */
void planner_run(Loop *loop);
/* The same for one quantity, after those that it needs. */
void planner_measure(Loop *loop, const Quantity *quantity);
/* The compile units that these targets will most likely need, in order of need. */
json_t *planner_forecast(const Catalogue *catalogue, json_t *targets);

#endif
