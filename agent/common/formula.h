/* The arithmetic in manifests and quantities, such as "max(128 * MiB, 4 * l2_cache_size_kb * KiB)".
 * It is done in doubles, which are exact for whole numbers up to 2^53. */
#ifndef SONDE_FORMULA_H
#define SONDE_FORMULA_H

#include "agent/common/values.h"

typedef struct {
    bool present;
    const char *text; /* borrowed; NULL for a plain number */
    double constant;
} Formula;

typedef enum { FORMULA_OK, FORMULA_UNKNOWN_NAME, FORMULA_INVALID } FormulaStatus;

/* Checks the syntax. `names`, if given, gains each name that the formula uses. */
Formula formula_read(json_t *json, Values *names, Error *error);
/* The same for an object's key; absent if the key is. */
Formula formula_field(Fields fields, const char *key, Values *names);
FormulaStatus formula_evaluate(Formula formula, const Values *scope, double *value, Error *error);
/* `fallback` if the formula is absent. NaN, with the error set, if it cannot be worked out. */
double formula_value(Formula formula, const Values *scope, double fallback, Error *error);

#endif
