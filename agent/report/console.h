/* Standard error as the place for progress and warnings. It is the Reporter of the command line. */
#ifndef SONDE_CONSOLE_H
#define SONDE_CONSOLE_H

#include "runtime/base/reporter.h"

typedef struct {
    Reporter reporter;
    bool quiet;
    bool redraws;         /* standard error is a terminal that can overwrite a line */
    bool has_status_line; /* one is drawn, and the cursor is at its end */
} Console;

Console console_open(bool quiet);
/* Shows what is being done now. On a terminal the next status replaces it. */
void console_show_status(Console *console, const char *text);
/* Call this before anything else is printed. */
void console_clear_status(Console *console);

#endif
