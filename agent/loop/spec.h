/* The user's list of targets: {"targets": [NAME, ...]}. */
#ifndef SONDE_SPEC_H
#define SONDE_SPEC_H

#include "runtime/base/json.h"

enum { MAX_SPEC_BYTES = 1 << 20, MAX_TARGETS = 4096, MAX_TARGET_BYTES = 512 };

/* Each gives a new array of names, in order and without repeats. Errors begin "NAME:LINE". */
json_t *spec_read(const char *path, Error *error);
json_t *spec_parse(const char *name, const char *text, size_t length, Error *error);

#endif
