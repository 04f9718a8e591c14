/* Recognises known words that together mean something that no built-in quantity is. "l2", "hit" and
 * "rate" may each be part of a name for L2's bandwidth, but a hit rate is no bandwidth. */
#ifndef SONDE_OTHER_MEANINGS_H
#define SONDE_OTHER_MEANINGS_H

#include "runtime/base/json.h"

typedef struct OtherMeanings OtherMeanings;

/* Takes the content of words.json, which must outlive the result. The caller frees the result,
 * whether or not the error is set. */
OtherMeanings *other_meanings_load(const json_t *vocabulary, Error *error);
void other_meanings_free(OtherMeanings *meanings);
/* `terms` are a name's terms in their order, with a space between each two. Returns what the name
 * speaks of, such as "a hit rate", or NULL if it has no other meaning. */
const char *other_meaning_of(const OtherMeanings *meanings, const char *terms);

#endif
