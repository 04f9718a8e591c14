/* The answers as a table for a terminal. */
#ifndef SONDE_TABLE_H
#define SONDE_TABLE_H

#include "agent/loop/ledger.h"

/* On a terminal, unless NO_COLOR is set. */
bool wants_colour(FILE *stream);
/* The rows and the plots, then why each answer that is not verified is not, then what a model used.
 */
void table_print(FILE *stream, const Ledger *ledger);
void table_print_doubts(FILE *stream, const Ledger *ledger, Status up_to);
void table_print_rows(FILE *stream, const Ledger *ledger, bool in_progress);
/* Prints `text` wrapped to 80 columns after `label`, which sets the indent of every line. */
void print_wrapped(FILE *stream, const char *label, const char *text);
void say(FILE *stream, const char *label, const char *format, ...) PRINTF_LIKE(3);
/* "-" for NaN. Valid until the end of the statement. */
typedef struct {
    char text[32];
} Figure;
Figure figure_of(double value);
/* In us, ms or s. */
Figure time_of(double ns);
/* The text on one line, cut to `width` bytes with "...". The caller frees it. */
char *one_line(const char *text, size_t width);

#endif
