/* Finds the position of a named item in an array, in constant time. */
#ifndef SONDE_NAME_INDEX_H
#define SONDE_NAME_INDEX_H

#include "runtime/base/json.h"

/* A zeroed index is empty. */
typedef struct {
    json_t *positions;
} NameIndex;

/* Replaces the position that the name had before. */
void name_index_set(NameIndex *index, const char *name, size_t position);
/* False if the name, which may be NULL, is not there. */
bool name_index_find(const NameIndex *index, const char *name, size_t *position);
void name_index_free(NameIndex *index);

#endif
