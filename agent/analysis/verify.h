/* The verifier: from cited observations to a value and a status, by the same rules whoever cites.
 */
#ifndef SONDE_VERIFY_H
#define SONDE_VERIFY_H

#include "agent/analysis/check_estimate.h"

/* Raise this whenever the same observations could come to another value or status. */
enum { ANALYSIS_VERSION = 3 };
/* Of a value that is not exact. */
enum { SIGNIFICANT_DIGITS = 5 };

typedef enum {
    STATUS_FAILED,
    STATUS_DISPUTED,
    STATUS_REPORTED,
    STATUS_MEASURED,
    STATUS_VERIFIED
} Status;
extern const char *const STATUS_NAMES[];

typedef struct {
    Status status;
    double value;        /* NaN if failed */
    bool is_lower_bound; /* the chip has a faster way than any method took */
    Estimate *estimates;
    size_t estimate_count;
    const Estimate *lead; /* the one that the value rests on; without a value, the first */
    Text finding;         /* one sentence on how the estimates stand to each other */
} Verdict;

Verdict verify(VerifyContext context, const Observations *cited);
bool verdict_is_disturbed(const Verdict *verdict);
/* The first cross-check that the leading estimate fails, or NULL. */
const CrossCheck *verdict_failed_check(const Verdict *verdict);
/* Adds a sentence on one estimate. */
void estimate_explain(const Estimate *estimate, const Unit *unit, Text *text);
/* Adds a sentence for each estimate, then the finding. */
void verdict_explain(const Verdict *verdict, const Unit *unit, Text *text);
void verdict_free(Verdict *verdict);

#endif
