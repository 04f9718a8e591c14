/* Parses JSON that was written by hand. It may be UTF-8 or UTF-16, and may have trailing commas and
 * comments, in the style of C or after '#'. */
#ifndef SONDE_JSON_LENIENT_H
#define SONDE_JSON_LENIENT_H

#include "runtime/base/json.h"

/* Parses the text, which it first rewrites as strict JSON with every token still on the same line
 * and column. `name` is what error messages call the text. */
json_t *parse_lenient(const char *name, Text *text, Error *error);
/* Reads and parses a file of at most `limit` bytes. */
json_t *read_lenient(const char *path, size_t limit, Error *error);
/* Returns the number, counted from 1, of the line that holds the byte at `offset`. */
size_t line_number_at(const char *text, size_t offset);

#endif
