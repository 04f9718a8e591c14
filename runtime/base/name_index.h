/* Finds the position of a named item in an array, in constant time. */
#ifndef SONDE_NAME_INDEX_H
#define SONDE_NAME_INDEX_H

#include "runtime/base/json.h"

/* A zeroed index is empty. */
typedef struct {
    json_t *positions;
} NameIndex;

/* Records the name's position, replacing any that it had before. */
void name_index_set(NameIndex *index, const char *name, size_t position);
/* Returns false if the name is not in the index, or is NULL. */
bool name_index_find(const NameIndex *index, const char *name, size_t *position);
void name_index_free(NameIndex *index);

#endif
