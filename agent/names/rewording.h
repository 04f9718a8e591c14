/* Turns a question or a definition into the words of a target's name, by the rules in
 * templates/names/questions.json: "How long does a warp shuffle take?" becomes "latency warp
 * shuffle". A word that no rule knows is kept, so that it is later found to be unknown. */
#ifndef SONDE_REWORDING_H
#define SONDE_REWORDING_H

#include "runtime/base/text.h"

/* The functions that return a string leave it to the caller to free. */

/* Returns the words in lower case, with one space between each two. */
char *reword(const char *prose);
/* Takes the result of reword, and returns its first phrase that asks for something which the
 * catalogue lacks, such as "hit rate" or "3way". Returns NULL if it has none. */
char *reworded_condition(const char *words);
/* Whether the text is a question or a sentence, and not just a label such as "memory time". The
 * rules take the words of a label too freely. */
bool prose_is_sentence(const char *text);
/* Whether the text has anything but spaces and punctuation. */
bool prose_has_words(const char *prose);
/* Whether two texts differ only in case, spacing and punctuation. An operator such as '+' and a
 * decimal point are not punctuation. The result is false if either text is NULL. */
bool prose_is_same(const char *a, const char *b);

#endif
