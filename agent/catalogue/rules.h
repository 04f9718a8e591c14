/* The rules of a quantity, applied to values: its preconditions, checks and cross-checks. */
#ifndef SONDE_RULES_H
#define SONDE_RULES_H

#include "agent/catalogue/quantity.h"

/* The outcome of a rule that compares an estimate with other measured or reported values. */
typedef struct {
    const Rule *rule;
    Values named; /* each name in the rule's formula, with the value that it had */
    bool holds;
} CrossCheck;

/* Returns each name in the rule's formula, with its value in the scope or else NaN. The caller
 * frees them. */
Values rule_values(const Rule *rule, const Values *scope);
/* Whether any of the quantity's preconditions names `id` in its formula. */
bool quantity_preconditions_name(const Quantity *quantity, const char *id);

/* Evaluates the rule and fills in `check`, whose `named` values the caller frees. Returns false if
 * the rule cannot be evaluated, usually because it names something that the scope lacks. */
bool cross_check_apply(const Rule *rule, const Values *scope, CrossCheck *check);
/* Whether the rule uses a value that the driver or NVML reports. */
bool cross_check_rests_on_claims(const CrossCheck *check);
/* Adds a clause that gives the reason for the rule, and the values that break it. */
void cross_check_explain(const CrossCheck *check, Text *text);
/* Whether the rule cannot be evaluated even though the scope has every name in it, as when it
 * divides by zero. If so, `error` says why. */
bool rule_is_undefined(const Rule *rule, const Values *scope, Error *error);

#endif
