/* The final answer to a target, whichever source it comes from. */
#ifndef SONDE_TARGET_ANSWER_H
#define SONDE_TARGET_ANSWER_H

#include "agent/results/answer.h"

/* `why`, if given, gains plain sentences on how the answer came about. */
Answer answer_to(const Ledger *ledger, const Target *target, Text *why);
/* The same, without the sentence on each method. */
Answer answer_to_briefly(const Ledger *ledger, const Target *target, Text *why);
bool all_answered(const Ledger *ledger);

#endif
