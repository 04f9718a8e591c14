/* The macros that are tuned, the values that each may take, and a choice of one value for each. */
#ifndef SONDE_PARAMETER_H
#define SONDE_PARAMETER_H

#include "runtime/base/name_index.h"
#include "runtime/base/string_list.h"

enum { MAX_TUNED_PARAMETERS = 64, MAX_TUNED_VALUES = 4096 };

typedef struct {
    char *text;    /* as the compiler gets it */
    double number; /* NaN for a word, such as a type */
} TunedValue;

typedef struct {
    char name[NAME_SIZE];
    TunedValue *values;
    size_t value_count;
    /* The search uses only this many values. The one after them, if any, is the untuned kernel's.
     */
    size_t searched_count;
    NameIndex positions; /* of the values, by their texts */
} TunedParameter;

typedef struct {
    TunedParameter *items;
    size_t count;
} TunedParameters;

/* The index of each parameter's value. The entries beyond the last parameter are 0. */
typedef struct {
    uint16_t choices[MAX_TUNED_PARAMETERS];
} Configuration;

/* Reads {MACRO: VALUES}, where VALUES is a list, or a text that value_list_read takes. Free the
 * parameters whether or not this succeeds. */
bool parameters_read(json_t *json, TunedParameters *parameters, Error *error);
json_t *parameters_to_json(const TunedParameters *parameters);
void parameters_free(TunedParameters *parameters);

/* Finds a value, given as in a launch file. If it is new, it is added beyond the searched ones. */
bool parameter_place(TunedParameter *parameter, json_t *value, uint16_t *choice, Error *error);
/* Returns a JSON number or boolean if the value is spelled as one, and otherwise a string. */
json_t *tuned_value_to_json(const TunedValue *value);

/* Reads {MACRO: VALUE}. It must give each parameter one of its values, and may have other keys. */
bool configuration_from_json(const TunedParameters *parameters, json_t *json,
                             Configuration *configuration, Error *error);
json_t *configuration_to_json(const TunedParameters *parameters,
                              const Configuration *configuration);
/* Returns "MACRO=VALUE" for each parameter. */
StringList configuration_defines(const TunedParameters *parameters,
                                 const Configuration *configuration);
/* Returns "MACRO=VALUE MACRO=VALUE" for the macros that have several values. The caller frees it.
 */
char *configuration_name(const TunedParameters *parameters, const Configuration *configuration);
/* Whether each of its values is a searched one. */
bool configuration_is_searched(const TunedParameters *parameters,
                               const Configuration *configuration);

/* A text that tells configurations apart, for use in a NameIndex. */
typedef struct {
    char text[3 * MAX_TUNED_PARAMETERS + 1];
} ConfigurationKey;
ConfigurationKey configuration_key(const TunedParameters *parameters,
                                   const Configuration *configuration);

#endif
