/* Standard error as the place for progress and warnings. It is the Reporter of the command line. */
#ifndef SONDE_CONSOLE_H
#define SONDE_CONSOLE_H

#include "runtime/base/reporter.h"

typedef struct {
    Reporter reporter;
    bool quiet;
    bool redraws;         /* standard error is a terminal that can overwrite a line */
    bool has_status_line; /* a status is on the screen, with the cursor at its end */
} Console;

Console console_open(bool quiet);
/* Shows what is being done now. On a terminal the next status replaces it. */
void console_show_status(Console *console, const char *text);
/* Erases the status line. Call it before printing anything else to the terminal. */
void console_clear_status(Console *console);

#endif
