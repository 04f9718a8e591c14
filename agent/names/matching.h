/* Finds the catalogue's quantities whose "names" a phrase fits, or comes near to. Targets' names
 * and questions are both matched in this way. */
#ifndef SONDE_MATCHING_H
#define SONDE_MATCHING_H

#include "agent/catalogue/catalogue.h"
#include "agent/names/words.h"

/* The quantities, and the words in which they can be named. */
typedef struct {
    const Catalogue *catalogue;
    const Vocabulary *vocabulary;
} Lexicon;

/* The quantities whose words a phrase fits. The caller frees `ids`. */
typedef struct {
    size_t count; /* of those that also fit its unit */
    const Quantity *last;
    Text ids;
    size_t wrong_unit_count; /* of those that do not fit its unit */
    const Quantity *last_in_wrong_unit;
} Matches;

Matches matches_find(Lexicon lexicon, const Phrase *phrase);
/* Returns the ids of the quantities that the phrase would fit if it had more words, as "cache
 * latency" would fit the latency of each cache. Those that need the fewest words come first. */
StringList matches_with_more_words(Lexicon lexicon, const Phrase *phrase);
/* Adds a sentence that names the quantities nearest to the phrase, which was read from `name`. */
void matches_suggest_nearest(Lexicon lexicon, const Phrase *phrase, const char *name, Text *reason);

#endif
