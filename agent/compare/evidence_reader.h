/* Parses an evidence.json quickly, by leaving out the keys that a comparison does not read. */
#ifndef SONDE_EVIDENCE_READER_H
#define SONDE_EVIDENCE_READER_H

#include "runtime/base/json.h"

/* A new value, or NULL if the file cannot be read or is not JSON. */
json_t *evidence_read_abridged(const char *path, Error *error);

#endif
