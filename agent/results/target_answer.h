/* The final answer to a target, whichever source it comes from, and what is shown with it. */
#ifndef SONDE_TARGET_ANSWER_H
#define SONDE_TARGET_ANSWER_H

#include "agent/results/answer.h"

/* `why`, if given, gains plain sentences on how the answer came about. */
Answer answer_to(const Ledger *ledger, const Target *target, Text *why);
/* Like answer_to, but `why` gains no sentence on each method. */
Answer answer_to_briefly(const Ledger *ledger, const Target *target, Text *why);
/* Whether no target is disputed or failed. */
bool all_answered(const Ledger *ledger);
/* Adds how many targets have each status, as in "9 verified, 1 failed". */
void describe_status_counts(const Ledger *ledger, Text *text);

/* Returns a sentence on what makes a value verified, under the rules that the run had. */
const char *meaning_of_verified(const Ledger *ledger);

/* What the target means, in a sentence; NULL if its name is not understood. */
const char *target_definition(const Target *target);

/* What the driver, NVML or ncu reports for a quantity. */
typedef struct {
    ClaimSource source;
    const char *name; /* the source's own name for it */
    double value;
} ReportedValue;

typedef struct {
    ReportedValue items[2 + MAX_REPORTED_BY]; /* the driver, NVML, and the quantity's own list */
    size_t count;
} ReportedValues;

/* Each value is multiplied by `factor`, which is an answer's. A NULL quantity has none. */
ReportedValues reported_values_of(const Ledger *ledger, const Quantity *quantity, double factor);

#endif
