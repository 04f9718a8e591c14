/* The answers as a table for a terminal. */
#ifndef SONDE_RUN_TEXT_H
#define SONDE_RUN_TEXT_H

#include "agent/ledger/ledger.h"

/* The rows and the plots, then why each answer that is not verified is not, then what a model used.
 */
void run_print(FILE *stream, const Ledger *ledger);
void run_print_problems(FILE *stream, const Ledger *ledger, Status up_to);
void run_print_rows(FILE *stream, const Ledger *ledger, bool in_progress);

#endif
