/* Evaluates the formulas in templates, such as "max(128 * MiB, 4 * l2_cache_size_kb * KiB)". The
 * arithmetic is done in doubles, which are exact for whole numbers up to 2^53. A comparison gives 1
 * or 0. */
#ifndef SONDE_FORMULA_H
#define SONDE_FORMULA_H

#include "agent/common/values.h"

typedef struct {
    bool present;     /* false for an optional key that was left out */
    const char *text; /* points into the JSON that it was read from; NULL for a plain number */
    double constant;  /* the value of a plain number */
} Formula;

typedef enum {
    FORMULA_OK,
    FORMULA_UNKNOWN_NAME, /* it uses a name that has no value in the scope */
    FORMULA_INVALID,      /* its syntax is wrong, or its value is not finite */
} FormulaStatus;

/* Reads a JSON number, or a string that holds a formula, and checks the syntax. Each name that the
 * formula uses is added to `names`, unless that is NULL. */
Formula formula_read(json_t *json, Values *names, Error *error);
/* Reads the value of an object's key as formula_read does. If the key is missing, `present` is
 * false in the result. */
Formula formula_field(Fields fields, const char *key, Values *names);
/* Evaluates the formula, taking the values of its names from `scope`. */
FormulaStatus formula_evaluate(Formula formula, const Values *scope, double *value, Error *error);
/* Returns the formula's value, or `fallback` if the formula is not present. If it cannot be
 * evaluated, the result is NaN and the error is set. */
double formula_value(Formula formula, const Values *scope, double fallback, Error *error);
/* Does what formula_value does, except that it drops the remainder of a division of whole numbers,
 * as C does. The formula must be present. */
double formula_value_as_in_c(Formula formula, const Values *scope, Error *error);

/* Returns the number that a quoted word stands for, so that words can be compared. */
double formula_word(const char *word);

#endif
