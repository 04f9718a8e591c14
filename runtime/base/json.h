/* Reads JSON with type checks, and builds JSON from values that may not be valid in it. The field_
 * functions read one object strictly. After an error they return harmless values, so a parser can
 * read every key and check its Error once at the end. Returned strings and JSON values belong to
 * the object that they were read from. */
#ifndef SONDE_JSON_H
#define SONDE_JSON_H

#include <jansson.h>
#include <stdint.h>

#include "runtime/base/text.h"

/* A double holds every whole number up to this one, 2^53, exactly. */
#define MAX_EXACT_INTEGER 9007199254740992.0

/* An object that is being read, and the Error that gets the first mistake found in it. */
typedef struct {
    json_t *object;
    Error *error;
} Fields;

/* Starts reading an object. `allowed` lists the keys that it may have, separated by spaces; NULL
 * allows any key. */
Fields fields_of(json_t *object, const char *allowed, Error *error);
/* Returns the key's value, or NULL if the key is missing or its value is null. */
json_t *field(Fields fields, const char *key);
/* In these pairs, the plain function makes a missing key an error, and the _or function returns
 * `fallback` for it. A value of the wrong type or outside the range is an error for both. */
const char *field_string(Fields fields, const char *key);
const char *field_string_or(Fields fields, const char *key, const char *fallback);
double field_number(Fields fields, const char *key);
double field_number_or(Fields fields, const char *key, double fallback);
int64_t field_integer(Fields fields, const char *key, int64_t low, int64_t high);
int64_t field_integer_or(Fields fields, const char *key, int64_t low, int64_t high,
                         int64_t fallback);
/* Reads a required string that must satisfy is_identifier. */
const char *field_identifier(Fields fields, const char *key);
/* Reads a boolean. A missing key counts as false. */
bool field_flag(Fields fields, const char *key);
/* Returns the index of the key's value in `choices`, a list that ends with NULL. A missing key
 * gives `fallback`, or an error if `fallback` is negative. */
int field_choice(Fields fields, const char *key, const char *const choices[], int fallback);
/* field_array, field_strings and field_object return NULL for a missing key. Jansson's loops treat
 * NULL as an empty array or object. */
json_t *field_array(Fields fields, const char *key, size_t max_count);
json_t *field_strings(Fields fields, const char *key, size_t max_count);
json_t *field_object(Fields fields, const char *key);

/* Returns the string at the index, or NULL if the item is missing or is not a string. */
const char *string_at(const json_t *array, size_t index);
/* Returns the key's string, or NULL if the key is missing or is not a string. */
const char *string_in(const json_t *object, const char *key);
/* Returns the key's string, or "" if the key is missing or is not a string. */
const char *string_or_empty(const json_t *object, const char *key);
/* Returns the key's value of any type, or NULL if the key is missing or its value is null. */
json_t *member(const json_t *object, const char *key);
/* Returns the key's number, or NaN if the key is missing or is not a number. */
double number_in(const json_t *object, const char *key);
bool strings_contain(const json_t *array, const char *string);

/* Makes a JSON string, and never fails. Bytes that are not valid UTF-8 become '?', and a NULL
 * pointer becomes JSON's null. */
json_t *make_string(const char *string);
/* Makes a JSON number. A whole number becomes an integer, and NaN or an infinity becomes null. */
json_t *make_number(double number);
void put_string(json_t *object, const char *key, const char *string);
void put_number(json_t *object, const char *key, double number);

/* Sets each key of `changes` in `object`, except that a null value removes the key. Where both have
 * an object under one key, those two are merged in the same way, for up to `nested_levels` levels;
 * below that, the value from `changes` replaces the other. `changes` may be NULL. */
void merge_object(json_t *object, json_t *changes, unsigned nested_levels);

/* Parses strict JSON, and rejects duplicate keys. An error has the form "NAME:LINE:COLUMN: cause".
 */
json_t *parse_json(const char *name, const char *bytes, size_t count, Error *error);
/* Appends the value as compact JSON. */
void text_add_json(Text *text, const json_t *value);
/* dump_line returns the value as JSON on one line, and dump_pretty returns it indented. Both texts
 * end with a newline, and the caller frees them. */
char *dump_line(const json_t *value);
char *dump_pretty(const json_t *value);

/* Makes Jansson allocate through memory.h, so that running out of memory ends the process instead
 * of producing a NULL value. */
void json_use_checked_memory(void);

#endif
