/* Ranks names by their edit distance from what was typed. A typed prefix counts as one edit. */
#include "agent/cli/spelling.h"

#include <string.h>

#include "runtime/base/text.h"

enum { MAX_EDITS = 2, SHORTEST_PREFIX = 3 };

void suggestion_offer(Suggestion *suggestion, const char *name) {
    size_t length = strlen(suggestion->typed);
    if (length >= NAME_SIZE)
        return;
    bool is_prefix = length >= SHORTEST_PREFIX && starts_with(name, suggestion->typed);
    size_t distance = is_prefix ? 1 : edit_distance(suggestion->typed, name);
    if (distance > MAX_EDITS || distance >= length)
        return;
    if (!suggestion->nearest || distance < suggestion->distance) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}
