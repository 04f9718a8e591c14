/* JSON as people write it: UTF-8 or UTF-16, with comments and trailing commas. */
#ifndef SONDE_JSON_LENIENT_H
#define SONDE_JSON_LENIENT_H

#include "runtime/base/json.h"

/* It leaves the text as strict JSON, with every line and column where it was. */
json_t *parse_lenient(const char *name, Text *text, Error *error);
json_t *read_lenient(const char *path, size_t limit, Error *error);
size_t line_number_at(const char *text, size_t offset);

#endif
