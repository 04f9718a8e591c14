/* What a user takes away from an optimization. All of it follows from the record, with no GPU. */
#ifndef SONDE_LAUNCHER_H
#define SONDE_LAUNCHER_H

#include "agent/optimize/optimization.h"

/* Returns a C++ header with both the attempt's kernels and the original, and a host function that
 * launches the attempt's where they have been checked, and the original elsewhere. Returns NULL
 * with the error set if the record's launches cannot be read. The caller frees the text. */
char *launcher_header(const Optimization *run, const Attempt *attempt, Error *error);
/* Returns the name of that header's namespace, which the caller frees. */
char *launcher_namespace(const Optimization *run);
/* Returns the attempt's launch file, in which "old" launches the original. */
json_t *exported_launch(const Optimization *run, const Attempt *attempt);

#endif
