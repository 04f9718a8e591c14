/* Inspects the CUDA source of a probe without compiling it. It finds the headers that the source
 * includes, refuses source that could read other files, and recognises copies of one kernel. */
#ifndef SONDE_CUDA_SOURCE_H
#define SONDE_CUDA_SOURCE_H

#include "runtime/base/json.h"

/* Copies every header that the source includes, directly or not, from `headers` into `used`. Both
 * are JSON objects that map a file name to its text; a name in angle brackets allows that header of
 * the toolkit. Fails on any directive that could make NVRTC
 * open a file, because NVRTC could quote that file in its log, and a model reads the log. */
bool source_gather_headers(const char *source, json_t *headers, json_t *used, Error *error);
/* Whether two sources differ only in comments, spacing, brackets, numbers and the identifiers that
 * their authors chose. */
bool sources_alike(const char *a, const char *b);

#endif
