/* What the model is told. Each request stands alone: it has the task, the leading versions, a line
 * for each earlier attempt, and the last turn's results in full. So a request does not grow with
 * the turns, and a resumed run needs no conversation. */
#ifndef SONDE_BRIEFING_H
#define SONDE_BRIEFING_H

#include "agent/optimize/optimization.h"

/* The caller frees each text. */

/* The rules, and the guide of techniques for the run's GPU. It is the same in every turn. */
char *briefing_system(const Optimization *run);
char *briefing_task(const Optimization *run);
/* Returns a few words on what came of an attempt, such as "wrong" or "84.2 us". */
char *attempt_result_phrase(const Optimization *run, const Attempt *attempt);
/* Adds a launch's values as "BM=64 BN=128". */
void add_parameter_values(Text *text, json_t *values);
/* Adds a sentence on the floor, and on the work and the roofs that it comes from. */
void add_floor_sentence(const Optimization *run, Text *text);

#endif
