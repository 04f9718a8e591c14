/* What a target comes to: its quantity in the unit that was asked for, or ncu's counter. */
#ifndef SONDE_ANSWER_H
#define SONDE_ANSWER_H

#include "agent/ledger/ledger.h"

typedef struct {
    Status status;
    double value;                  /* NaN for null */
    const char *unit;              /* NULL if it is not known */
    double factor;                 /* from the quantity's own unit */
    const char *source;            /* "timing", "ncu" or "claims"; NULL without a value */
    const Conclusion *conclusion;  /* on the target's quantity; NULL if there is none */
    const char *text;              /* a diagnosis has this in place of a value */
    double by_timing, allowed_gap; /* what a counter was held against, if the gap is not 0 */
} Answer;

/* Whether an explanation has a sentence on each method, or only the verdict. */
typedef enum { WITH_METHODS, WITHOUT_METHODS } ExplanationDetail;

/* The answer that the target's quantity gives, in the target's unit. `why` gains the reasons. */
Answer answer_by_quantity(const Ledger *ledger, const Target *target, ExplanationDetail detail,
                          Text *why);
bool answer_is_lower_bound(Answer answer);
/* A new number, string or null. */
json_t *answer_to_json(Answer answer);
/* A quantity as it stands, in its own unit. It may be NULL. */
Answer answer_for(const Ledger *ledger, const Quantity *quantity);
/* The quantity that is shown with the target, or NULL. */
const Quantity *companion_of(const Ledger *ledger, const Target *target);
#endif
