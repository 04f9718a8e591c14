/* The answer to a target that is about the spec's program. */
#ifndef SONDE_PROGRAM_ANSWER_H
#define SONDE_PROGRAM_ANSWER_H

#include "agent/results/answer.h"

Answer answer_by_program(const Ledger *ledger, const Counter *counter, Text *why);

#endif
