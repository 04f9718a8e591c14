/* Groups the names of targets by a sentence that applies to them, so that a report gives each
 * sentence once. Groups keep the order in which they were first met. */
#ifndef SONDE_NAME_GROUPS_H
#define SONDE_NAME_GROUPS_H

#include "runtime/base/name_index.h"

typedef struct {
    char *sentence;
    Text names; /* with commas between them */
    size_t name_count;
    Text detail; /* for the caller's own use; it is freed with the group */
} NameGroup;

/* A zeroed list is empty. */
typedef struct {
    NameGroup *items;
    size_t count;
    NameIndex index;
} NameGroups;

/* Gives the name's group, which stays at that address until the next call. */
NameGroup *name_groups_add(NameGroups *groups, const char *sentence, const char *name);
void name_groups_free(NameGroups *groups);

#endif
