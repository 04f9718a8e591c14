/* Reads hardware counters by running probes again. Targets that are named after the metrics of
 * Nsight Compute (ncu) are read with ncu. Everything else is read with CUPTI inside the worker, and
 * with ncu only if CUPTI cannot be used or lacks a metric. */
#ifndef SONDE_NCU_COUNTERS_H
#define SONDE_NCU_COUNTERS_H

#include "agent/loop/loop.h"

/* Reads the metrics on the point of the observation that has the highest reading, and adds their
 * values to `report`. A model or a person in step mode asks for this. */
bool ncu_counters_read(Loop *loop, const Observation *observation, json_t *metrics, Actor by,
                       Text *report, Error *error);
/* Reads all the counters that the targets and --ncu need. */
void ncu_counters_gather(Loop *loop);
/* Reads the counters that --explain needs, where they can be read. No result needs them, so call
 * this after all other work. */
void ncu_counters_gather_for_explanation(Loop *loop);

#endif
