/* The verifier: from cited observations to a value and a status, by the same rules whoever cites.
 */
#ifndef SONDE_VERIFY_H
#define SONDE_VERIFY_H

#include "agent/analysis/check_estimate.h"

/* Raise this whenever the same observations could come to another value or status. */
enum { ANALYSIS_VERSION = 4 };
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

/* What decided the status. */
typedef enum {
    REASON_NOT_OBSERVED,       /* no experiment was cited */
    REASON_NO_ESTIMATE,        /* every method failed or was refused */
    REASON_NOISY,              /* no method gave a stable value */
    REASON_CONFLICT,           /* stable methods disagree */
    REASON_CROSS_CHECK_FAILED, /* it contradicts other measured quantities */
    REASON_DISTURBED,          /* another process disturbed a method */
    REASON_INPUT_DISTURBED,    /* another process disturbed a quantity that it builds on */
    REASON_CLOCK_DRIFTING,     /* it is a rate, and the clock had not settled */
    REASON_DRIFTING,           /* it was itself still drifting under load */
    REASON_ONE_METHOD,         /* only one method gave a stable value */
    REASON_SAME_METHOD,        /* the methods that agree are one and the same */
    REASON_UNCONFIRMED,        /* no built-in probe has confirmed a model's */
    REASON_NOT_HELD,           /* the load was not held for long enough */
    REASON_AGREED,             /* independent methods agree */
    REASON_BRACKETED,          /* a limit: N works, and N + 1 is refused */
    REASON_DERIVED,            /* it has the status of its weakest part */
    REASON_PHYSICAL_CHECK,     /* it is derived, and its value is impossible */
    REASON_REPORTED,           /* timing cannot show it */
    REASON_COUNT
} VerdictReason;
/* The id that evidence.json and transcripts use. */
const char *reason_id(VerdictReason reason);

typedef struct {
    Status status;
    VerdictReason reason;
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
