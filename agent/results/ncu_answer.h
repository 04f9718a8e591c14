/* The answer to a name of ncu's: its counter held against timing, or without ncu what timing gives.
 */
#ifndef SONDE_NCU_ANSWER_H
#define SONDE_NCU_ANSWER_H

#include "agent/results/answer.h"

/* `answer` comes in as that of the target's quantity, if it has one. */
void answer_by_counter(const Ledger *ledger, const Target *target, Answer *answer, Text *why);

#endif
