/* Stores the positions in a Jansson object, because that is a ready-made hash table from strings.
 */
#include "runtime/base/name_index.h"

void name_index_set(NameIndex *index, const char *name, size_t position) {
    if (!index->positions)
        index->positions = json_object();
    json_object_set_new_nocheck(index->positions, name, json_integer((json_int_t)position));
}

bool name_index_find(const NameIndex *index, const char *name, size_t *position) {
    const json_t *found = json_object_get(index->positions, name);
    *position = (size_t)json_integer_value(found);
    return found != NULL;
}

void name_index_free(NameIndex *index) {
    json_decref(index->positions);
    index->positions = NULL;
}
