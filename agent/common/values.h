/* Named numbers: a probe's parameters, measured quantities, the facts of a launch. */
#ifndef SONDE_VALUES_H
#define SONDE_VALUES_H

#include "runtime/base/name_index.h"

typedef struct {
    char name[NAME_SIZE];
    double value;
} Binding;

typedef struct {
    Binding *items; /* in the order in which they were first set */
    size_t count;
    NameIndex index; /* is used only once there are many */
} Values;

void values_set(Values *values, const char *name, double value);
/* NaN if there is no such name. */
double values_get(const Values *values, const char *name);
bool values_have(const Values *values, const char *name);
void values_remove(Values *values, const char *name);
void values_merge(Values *values, const Values *from);
/* A copy of those values whose names are also in `names`. */
Values values_named(const Values *values, const Values *names);
bool values_equal(const Values *a, const Values *b);
/* Whether it has each of the object's numbers. */
bool values_agree_with(const Values *values, json_t *object);
/* Adds "name=value, name=value". */
void values_describe(const Values *values, Text *text);
json_t *values_to_json(const Values *values);
bool values_from_json(json_t *object, Values *values, Error *error);
void values_free(Values *values);

#endif
