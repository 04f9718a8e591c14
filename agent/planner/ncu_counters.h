/* The action of reading ncu's counters, and the planner's use of it. */
#ifndef SONDE_NCU_COUNTERS_H
#define SONDE_NCU_COUNTERS_H

#include "agent/loop/loop.h"

/* Reads the metrics for the best of what an observation ran, and adds what ncu gave to `report`. */
bool ncu_counters_read(Loop *loop, const Observation *observation, json_t *metrics, Actor by,
                       Text *report, Error *error);
/* Reads all that the targets and --ncu call for, in as few runs of ncu as will do. */
void ncu_counters_gather(Loop *loop);

#endif
