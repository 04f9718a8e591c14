/* Typed reading and safe building of JSON. A Fields reads one object; after a mistake its readers
 * return harmless values, so a parser checks the Error once, at its end. Strings and children that
 * they return are borrowed from the object. */
#ifndef SONDE_JSON_H
#define SONDE_JSON_H

#include <jansson.h>
#include <stdint.h>

#include "runtime/base/text.h"

/* Whole numbers up to here are exact in a double. */
#define MAX_EXACT_INTEGER 9007199254740992.0

typedef struct {
    json_t *object;
    Error *error;
} Fields;

/* `allowed`, if given, lists every key that may appear, separated by spaces. */
Fields fields_of(json_t *object, const char *allowed, Error *error);
/* NULL where the key is missing or null. */
json_t *field(Fields fields, const char *key);
const char *field_string(Fields fields, const char *key);
const char *field_string_or(Fields fields, const char *key, const char *fallback);
const char *field_identifier(Fields fields, const char *key);
double field_number(Fields fields, const char *key);
double field_number_or(Fields fields, const char *key, double fallback);
int64_t field_integer(Fields fields, const char *key, int64_t low, int64_t high);
int64_t field_integer_or(Fields fields, const char *key, int64_t low, int64_t high,
                         int64_t fallback);
bool field_flag(Fields fields, const char *key);
/* The index of the value in a NULL-terminated list. A negative fallback makes the key required. */
int field_choice(Fields fields, const char *key, const char *const choices[], int fallback);
/* These three return NULL for an absent key, which Jansson's loops treat as empty. */
json_t *field_array(Fields fields, const char *key, size_t max_count);
json_t *field_strings(Fields fields, const char *key, size_t max_count);
json_t *field_object(Fields fields, const char *key);

const char *string_at(const json_t *array, size_t index);
/* For what may be absent or of another type: these give NULL and NaN then. */
const char *string_in(const json_t *object, const char *key);
/* The same with "" for what is absent; and any member, with NULL for null too. */
const char *string_or_empty(const json_t *object, const char *key);
json_t *member(const json_t *object, const char *key);
double number_in(const json_t *object, const char *key);
bool strings_contain(const json_t *array, const char *string);

/* Never fails: bytes that are not UTF-8 are replaced, and NULL gives null. */
json_t *make_string(const char *string);
/* Whole numbers become integers; NaN and infinities become null. */
json_t *make_number(double number);
void put_string(json_t *object, const char *key, const char *string);
/* Adds the name to the string under the key, after a comma. */
void put_listed(json_t *object, const char *key, const char *name);
void put_number(json_t *object, const char *key, double number);
/* Sets each key of `changes` in `object`, except that a null value removes the key. Where both have
 * an object under one key, those two are merged in the same way, for up to `nested_levels` levels;
 * below that, the value from `changes` replaces the other. `changes` may be NULL. */
void merge_object(json_t *object, json_t *changes, unsigned nested_levels);

/* Errors read "NAME:LINE:COLUMN: cause". */
json_t *parse_json(const char *name, const char *bytes, size_t count, Error *error);
void text_add_json(Text *text, const json_t *value);
/* Both end with a newline. The caller frees the text. */
char *dump_line(const json_t *value);
char *dump_pretty(const json_t *value);

/* Makes Jansson allocate as the rest of the program does. */
void json_use_checked_memory(void);

#endif
