/* The answer to a target that names a metric of Nsight Compute (ncu). It is ncu's value, checked
 * against sonde's own timing; or, if ncu gave none, the value that this timing implies. */
#ifndef SONDE_NCU_ANSWER_H
#define SONDE_NCU_ANSWER_H

#include "agent/results/answer.h"

/* On entry, `answer` holds the result of answer_by_quantity for the same target. */
void answer_by_counter(const Ledger *ledger, const Target *target, Answer *answer, Text *why);

#endif
