/* Reading CUDA source without compiling it. */
#ifndef SONDE_CUDA_SOURCE_H
#define SONDE_CUDA_SOURCE_H

#include "runtime/base/json.h"

/* Copies from `headers` (name to text) into `used` all that the source includes, directly or not.
 * Fails on any directive that could make NVRTC open a file, since it would echo that file into a
 * log that a model reads. */
bool source_gather_headers(const char *source, json_t *headers, json_t *used, Error *error);
/* Whether two sources differ only in comments, spacing, brackets, numbers and the names that they
 * chose. */
bool sources_alike(const char *a, const char *b);

#endif
