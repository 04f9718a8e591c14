/* sonde ask: answers one question in words, by measuring the quantity that it means. */
#ifndef SONDE_ASK_H
#define SONDE_ASK_H

#include "agent/cli/run_session.h"

typedef struct {
    SessionOptions session;
    PlanningOptions planning;
    double tolerance_pct; /* NaN if not given */
} AskOptions;

/* Makes a run whose one target is the question. question_answer_of reads the answer from the
 * result's ledger. Free the result whether or not this succeeds. */
bool ask_question(const AskOptions *options, const char *question, RunWatchers watchers,
                  RunResult *result, Error *error);

ExitStatus ask_main(CommandLine *line);

#endif
