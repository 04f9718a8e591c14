/* A run's answers on the terminal. */
#ifndef SONDE_RUN_TEXT_H
#define SONDE_RUN_TEXT_H

#include "agent/ledger/ledger.h"

/* Prints everything: the table, the plots, the reasoning for each answer that is not verified, what
 * a model's probes timed, any machine code that could not be read, the findings about the
 * environment, and how many tokens a model used. */
void run_print(FILE *stream, const Ledger *ledger);
/* Prints the reasoning for each target whose status is `up_to` or worse. If `up_to` is
 * STATUS_MEASURED or better, it also prints what was timed for each value that rests on a model's
 * probes. */
void run_print_problems(FILE *stream, const Ledger *ledger, Status up_to);
/* Prints the table, and names the values in it that rest on a model's probes. With `in_progress`, a
 * target that has no answer yet is shown as open. */
void run_print_rows(FILE *stream, const Ledger *ledger, bool in_progress);

#endif
