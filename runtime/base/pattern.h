/* Matches regular expressions, in PCRE2's syntax. The subject, which is the string being searched,
 * is treated as bytes and need not be valid UTF-8. */
#ifndef SONDE_PATTERN_H
#define SONDE_PATTERN_H

#include "runtime/base/text.h"

typedef struct Pattern Pattern;

/* Returns NULL, with the error set, if `source` is not a valid regular expression. */
Pattern *pattern_compile(const char *source, Error *error);
/* Whether the pattern matches anywhere in the subject. */
bool pattern_finds(const Pattern *pattern, const char *subject);
/* Finds every prefix of the subject that the pattern matches. It stores up to `room` of their
 * lengths, longest first, and returns how many it stored. */
size_t pattern_prefixes(const Pattern *pattern, const char *subject, size_t lengths[], size_t room);
/* Returns the first capture group of the first match as a number, or NaN if there is none. */
double pattern_number(const Pattern *pattern, const char *subject);
/* Returns a copy of the subject with the first match replaced, or NULL if nothing matches. In
 * `replacement`, $1 stands for the first capture group. The caller frees the copy. */
char *pattern_replace(const Pattern *pattern, const char *subject, const char *replacement);
void pattern_free(Pattern *pattern);

#endif
