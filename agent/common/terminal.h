/* Formats numbers and wraps text for a terminal of 80 columns. */
#ifndef SONDE_TERMINAL_H
#define SONDE_TERMINAL_H

#include "runtime/base/text.h"

enum { COLUMNS = 80 };

/* Whether output to the stream should be coloured: the stream is a terminal, NO_COLOR is not set,
 * and TERM is not "dumb". */
bool wants_colour(FILE *stream);
/* Prints `label` and then `text`, wrapped to 80 columns. Later lines are indented by the width of
 * the label. */
void print_wrapped(FILE *stream, const char *label, const char *text);
/* Formats a message of up to 4 KiB as printf does, and prints it with print_wrapped. */
void say(FILE *stream, const char *label, const char *format, ...) PRINTF_LIKE(3);

/* A formatted number, returned by value so that nothing needs freeing. A pointer such as
 * figure_of(x).text is valid only until the end of the statement. */
typedef struct {
    char text[32];
} Figure;
/* Formats a number with up to 9 significant digits, or 4 from 10^9 upward. NaN becomes "-". */
Figure figure_of(double value);
/* Formats a duration in microseconds, milliseconds or seconds, whichever suits its size. */
Figure time_of(double ns);
/* Returns a copy of the text with spaces for its newlines and tabs. A text of more than `width`
 * bytes is cut to that width and ends in "...". The caller frees the copy. */
char *one_line(const char *text, size_t width);

#endif
