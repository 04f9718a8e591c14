/* A growable list of strings, such as the words of a command. It owns copies of them. */
#ifndef SONDE_STRING_LIST_H
#define SONDE_STRING_LIST_H

#include "runtime/base/json.h"

typedef struct {
    char **items;
    size_t count;
} StringList;

void string_list_add(StringList *list, const char *string);
void string_list_add_format(StringList *list, const char *format, ...) PRINTF_LIKE(2);
/* Adds each of the strings that are given as arguments, as in STRING_LIST_ADD(&words, "--set",
 * "full"). */
#define STRING_LIST_ADD(list, ...)                                                                 \
    string_list_add_array(list, (const char *const[]){__VA_ARGS__, NULL})
/* Adds each string of an array that ends with NULL. */
void string_list_add_array(StringList *list, const char *const strings[]);
void string_list_extend(StringList *list, const StringList *more);
bool string_list_has(const StringList *list, const char *string);
bool string_lists_equal(const StringList *a, const StringList *b);
/* Returns a new array that points to the list's strings and ends with NULL, as exec requires. The
 * caller frees the array, but not the strings. */
char **string_list_to_argv(const StringList *list);
void string_list_free(StringList *list);

/* Copies the strings of a JSON array, and skips its other items. NULL gives an empty list. */
StringList string_list_from_json(const json_t *array);
json_t *string_list_to_json(const StringList *list);

#endif
