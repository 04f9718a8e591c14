/* Formats numbers and wraps text for a terminal of 80 columns. */
#ifndef SONDE_TERMINAL_H
#define SONDE_TERMINAL_H

#include "runtime/base/text.h"

enum { COLUMNS = 80 };

/* On a terminal, unless NO_COLOR is set. */
bool wants_colour(FILE *stream);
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
