/* The verdict on a kernel as JSON. docs/checking.md lists its fields. */
#ifndef SONDE_EVALUATION_JSON_H
#define SONDE_EVALUATION_JSON_H

#include "agent/check/evaluate.h"

/* The kernel must have been checked. The result has no timings, since each command places its own.
 */
json_t *verdict_to_json(const Evaluation *evaluation);
json_t *remarks_to_json(const Remarks *remarks);

#endif
