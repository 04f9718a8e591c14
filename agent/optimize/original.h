/* Reads and builds the user's kernel, and puts all that a run needs of it into the first event.
 * From then on the user's files are not read again. */
#ifndef SONDE_ORIGINAL_H
#define SONDE_ORIGINAL_H

#include "agent/kernel/problem.h"

/* Returns the event, which lacks only the budget, the seed and the work, or NULL with the error
 * set. It starts the worker. If the file does not compile, `compiler_log` gets the compiler's
 * errors. */
json_t *describe_original(const char *file, const LaunchSettings *settings, Worker *worker,
                          Text *compiler_log, Error *error);
/* Does so for a module alone. The worker must be running. */
json_t *describe_without_kernel(const LaunchSettings *settings, const Worker *worker);
/* Returns a copy of a launch in which these macros have these values, and nothing is tuned. */
json_t *launch_with_values(const json_t *launch, json_t *values);
/* Returns the values with which a search of this launch starts, or NULL with the error set. `given`
 * has any that must be kept, and may be NULL. */
json_t *first_values_of(const json_t *launch, const json_t *given, Error *error);

#endif
