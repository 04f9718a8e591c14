/* Answers the request "counters": it runs jobs in this worker, and reads hardware counters on their
 * timed steps through CUPTI. The reply has the form of the reply to "count", which uses ncu. */
#ifndef SONDE_COUNT_IN_PROCESS_H
#define SONDE_COUNT_IN_PROCESS_H

#include "runtime/gpu/device.h"

/* Returns the reply, or NULL if the request is malformed. */
json_t *count_in_process(Device *device, Fields request);

#endif
