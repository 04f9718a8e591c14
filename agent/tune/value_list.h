/* Reads the values of a tuned macro from a text. It may be a plain list, such as "64,128,256", or a
 * list in Python, as T1 files have them: "[1, 2] + [2**i for i in range(5, 9)]". */
#ifndef SONDE_VALUE_LIST_H
#define SONDE_VALUE_LIST_H

#include "runtime/base/string_list.h"

/* Returns a JSON array, or NULL with the error set. */
json_t *value_list_read(const char *text, Error *error);
/* Whether the text is a list in either form, and not one value. */
bool is_value_list(const char *text);

#endif
