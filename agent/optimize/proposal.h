/* Turns what a model submits into a launch file. The model chooses its kernels' source, their
 * launches, scratch buffers and parameters. Everything that judges it comes from the user's launch:
 * the buffers and their contents, the sizes, the cases, the tolerances and the precision. */
#ifndef SONDE_PROPOSAL_H
#define SONDE_PROPOSAL_H

#include "runtime/base/json.h"

enum { MAX_PROPOSED_SOURCE_BYTES = 200000 };

/* Fails if the compiler could be made to read a file, other than one of the allowed headers. */
bool proposed_source_check(const char *source, Error *error);
/* Returns the launch, which has "tune" if there are parameters, or NULL with the error set.
 * `proposal` has the tool's arguments, and `original` is the user's launch with named buffers. */
json_t *proposed_launch(json_t *proposal, const json_t *original, Error *error);

#endif
