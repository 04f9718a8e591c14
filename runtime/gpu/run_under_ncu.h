/* The worker's side of reading counters: it runs a second worker under ncu, and gives that the
 * jobs. */
#ifndef SONDE_RUN_UNDER_NCU_H
#define SONDE_RUN_UNDER_NCU_H

#include "runtime/worker/job.h"

/* A request's "metrics", each safe to hand to ncu. */
json_t *field_metrics(Fields request);
/* The reply to a "count" request, or NULL if that is malformed. */
json_t *count_serve(Fields request, int device);

#endif
