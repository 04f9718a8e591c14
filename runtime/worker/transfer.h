/* Carries arbitrary bytes inside the worker protocol's JSON, whose strings must be UTF-8. Files and
 * other large contents are sent in pieces, because a line of the protocol has a maximum length. */
#ifndef SONDE_TRANSFER_H
#define SONDE_TRANSFER_H

#include "runtime/base/json.h"

/* A piece grows by a third when it is encoded, and is then still far below the longest line. */
enum { TRANSFER_PIECE_BYTES = 3 << 20 };

/* Returns a new JSON string that holds the bytes in Base64. */
json_t *bytes_to_json(const char *bytes, size_t count);
/* Appends the decoded bytes. The error is set if the value is not a Base64 string. */
bool bytes_from_json(const json_t *json, Text *bytes, Error *error);

/* A path or a word of a command need not be UTF-8, and must arrive unchanged. This returns a plain
 * JSON string if the text is UTF-8, and {"base64": ...} otherwise. */
json_t *exact_string_to_json(const char *string);
/* Returns a string that the caller frees. It is empty if the error is set. */
char *exact_string_from_json(const json_t *json, Error *error);

#endif
