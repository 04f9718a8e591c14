/* Collects the names of targets that share a sentence, so that a report prints the sentence once
 * for all of them. A hash table finds the group that a sentence belongs to. */
#include "agent/report/name_groups.h"

#include "runtime/base/memory.h"

NameGroup *name_groups_add(NameGroups *groups, const char *sentence, const char *name) {
    size_t position;
    if (!name_index_find(&groups->index, sentence, &position)) {
        position = groups->count;
        name_index_set(&groups->index, sentence, position);
        *PUSH(groups->items, groups->count) = (NameGroup){.sentence = copy_string(sentence)};
    }
    NameGroup *group = &groups->items[position];
    text_join(&group->names, ", ", "%s", name);
    group->name_count++;
    return group;
}

void name_groups_free(NameGroups *groups) {
    for (size_t i = 0; i < groups->count; i++) {
        free(groups->items[i].sentence);
        text_free(&groups->items[i].names);
        text_free(&groups->items[i].detail);
    }
    free(groups->items);
    name_index_free(&groups->index);
}
