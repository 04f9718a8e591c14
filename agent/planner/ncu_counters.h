/* Reads hardware counters by running probes again under Nsight Compute (ncu). The counters answer
 * targets that are named after ncu's metrics, and with --ncu they check what the probes really do.
 */
#ifndef SONDE_NCU_COUNTERS_H
#define SONDE_NCU_COUNTERS_H

#include "agent/loop/loop.h"

/* Reads the metrics on the point of the observation that has the highest reading, and adds their
 * values to `report`. A model or a person in step mode asks for this. */
bool ncu_counters_read(Loop *loop, const Observation *observation, json_t *metrics, Actor by,
                       Text *report, Error *error);
/* Reads all the counters that the targets and --ncu need, in at most two runs of ncu. */
void ncu_counters_gather(Loop *loop);

#endif
