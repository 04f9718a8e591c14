/* Splits the name of a quantity, or a question, into the words that templates/sass/words.json
 * lists. */
#ifndef SONDE_SASS_WORDING_H
#define SONDE_SASS_WORDING_H

#include "runtime/base/json.h"
#include "runtime/base/string_list.h"

/* Returns one member of words.json. */
const json_t *word_table(const char *key);
/* The words are in small letters. Words that mean something only together become one, such as
 * "64bit", "256threads" and "per_sm". The caller frees the list. */
StringList words_of(const char *name);
/* Whether the word or its singular is among `listed`, which are separated by spaces. */
bool word_is_listed(const char *word, const char *listed);
/* Returns the first of the words that is listed, or NULL. `listed` may be NULL. */
const char *first_listed(const StringList *words, const char *listed);

#endif
