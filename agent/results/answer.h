/* A target's answer: its value in the unit that its name asks for, its status, and where it came
 * from. This module answers from a quantity; target_answer.h chooses among all the sources. */
#ifndef SONDE_ANSWER_H
#define SONDE_ANSWER_H

#include "agent/ledger/ledger.h"

typedef enum {
    ANSWER_FROM_NOTHING, /* there is no value */
    ANSWER_FROM_TIMING,  /* sonde's own kernels */
    ANSWER_FROM_NCU,
    ANSWER_FROM_CLAIMS, /* a value that the driver or NVML reports */
} AnswerSource;

typedef struct {
    Status status;
    double value;     /* NaN if there is none */
    const char *text; /* a diagnosis has this in place of a value */
    const char *unit; /* NULL if it is not known */
    double factor;    /* converts from the quantity's own unit to `unit` */
    AnswerSource from;
    const Conclusion *conclusion; /* on the target's quantity; NULL if there is none */
    /* For a value of ncu's that was compared with sonde's own timing: the value by that timing, and
     * the fraction by which the two may differ. The fraction is 0 for any other answer. */
    double by_timing, allowed_difference;
} Answer;

/* Whether an explanation has a sentence on each method, or only the verdict. */
typedef enum { WITH_METHODS, WITHOUT_METHODS } ExplanationDetail;

/* The answer that the target's quantity gives, in the target's unit. `why` gains the reasons. */
Answer answer_by_quantity(const Ledger *ledger, const Target *target, ExplanationDetail detail,
                          Text *why);
/* The answer for a quantity in its own unit. A NULL quantity gives a failed answer. */
Answer answer_for(const Ledger *ledger, const Quantity *quantity);

bool answer_is_disputed_or_failed(Answer answer);
bool answer_is_lower_bound(Answer answer);
/* A new number, string or null. */
json_t *answer_to_json(Answer answer);
/* The related quantity that is shown beside the target, such as the measured clock beside a rated
 * one; NULL if there is none. */
const Quantity *companion_of(const Ledger *ledger, const Target *target);

#endif
