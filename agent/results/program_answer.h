/* Gives the value and the status of a target that is about the spec's program. */
#ifndef SONDE_PROGRAM_ANSWER_H
#define SONDE_PROGRAM_ANSWER_H

#include "agent/results/answer.h"

/* Adds sentences to `why` on where the value comes from, or on why there is none. */
Answer answer_by_program(const Ledger *ledger, const Counter *counter, Text *why);

#endif
