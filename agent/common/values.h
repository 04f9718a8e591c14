/* A set of named numbers, such as a probe's parameters or the quantities measured so far. Formulas
 * look their names up in one. It also serves as a set of names, whose numbers are then ignored. */
#ifndef SONDE_VALUES_H
#define SONDE_VALUES_H

#include "runtime/base/name_index.h"

typedef struct {
    char name[NAME_SIZE];
    double value;
} Binding;

/* A zeroed Values is empty. */
typedef struct {
    Binding *items; /* in the order in which they were first set */
    size_t count;
    NameIndex index; /* a hash table of the names, built only when there are many */
} Values;

/* Adds the name, or replaces its number if it is there already. */
void values_set(Values *values, const char *name, double value);
/* Returns NaN if there is no such name. */
double values_get(const Values *values, const char *name);
bool values_have(const Values *values, const char *name);
void values_remove(Values *values, const char *name);
/* Sets each of the names in `from`, replacing any number that `values` has for it. */
void values_merge(Values *values, const Values *from);
/* Returns a copy of those values whose names are also in `names`. The caller frees it. */
Values values_named(const Values *values, const Values *names);
/* Whether both have the same names with the same numbers, in any order. */
bool values_equal(const Values *a, const Values *b);
/* Whether every key of the JSON object has the same number in `values`, which may have more. */
bool values_agree_with(const Values *values, json_t *object);
/* Adds the values to the text, as in "block=128, bytes=4096". */
void values_describe(const Values *values, Text *text);
json_t *values_to_json(const Values *values);
/* Adds the members of a JSON object, which may be NULL, to `values`. */
bool values_from_json(json_t *object, Values *values, Error *error);
void values_free(Values *values);

#endif
