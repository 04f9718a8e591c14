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

/* `why`, if given, gains plain sentences on how the answer came about. */
Answer answer_to(const Ledger *ledger, const Target *target, Text *why);
/* The same, without the sentence on each method. */
Answer answer_to_briefly(const Ledger *ledger, const Target *target, Text *why);
bool answer_is_lower_bound(Answer answer);
/* A new number, string or null. */
json_t *answer_to_json(Answer answer);
/* A quantity as it stands, in its own unit. It may be NULL. */
Answer answer_for(const Ledger *ledger, const Quantity *quantity);
/* The quantity that is shown with the target, or NULL. */
const Quantity *companion_of(const Ledger *ledger, const Target *target);
bool all_answered(const Ledger *ledger);

#endif
