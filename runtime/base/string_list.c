/* Keeps the strings in an array that grows by doubling. A search compares them one by one, which
 * suits short lists such as the words of a command. */
#include "runtime/base/string_list.h"

#include "runtime/base/memory.h"

void string_list_add(StringList *list, const char *string) {
    char *copy = copy_string(string);
    *PUSH(list->items, list->count) = copy;
}

void string_list_add_format(StringList *list, const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    char *string = text_take(&text);
    *PUSH(list->items, list->count) = string;
}

void string_list_add_array(StringList *list, const char *const strings[]) {
    for (const char *const *string = strings; *string; string++)
        string_list_add(list, *string);
}

void string_list_extend(StringList *list, const StringList *more) {
    for (size_t i = 0; i < more->count; i++)
        string_list_add(list, more->items[i]);
}

bool string_list_has(const StringList *list, const char *string) {
    for (size_t i = 0; i < list->count; i++)
        if (strings_equal(list->items[i], string))
            return true;
    return false;
}

bool string_lists_equal(const StringList *a, const StringList *b) {
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!strings_equal(a->items[i], b->items[i]))
            return false;
    return true;
}

char **string_list_to_argv(const StringList *list) {
    char **argv = allocate(list->count + 1, sizeof *argv);
    for (size_t i = 0; i < list->count; i++)
        argv[i] = list->items[i];
    return argv;
}

void string_list_free(StringList *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (StringList){0};
}

StringList string_list_from_json(const json_t *array) {
    StringList list = {0};
    for (size_t i = 0; i < json_array_size(array); i++)
        if (string_at(array, i))
            string_list_add(&list, string_at(array, i));
    return list;
}

json_t *string_list_to_json(const StringList *list) {
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, make_string(list->items[i]));
    return array;
}
