/* Somebody else's program, run to its end with no shell. It gets a process group of its own, and
 * nothing that it starts outlives it, its deadline or sonde. */
#ifndef SONDE_PROGRAM_H
#define SONDE_PROGRAM_H

#include "runtime/base/string_list.h"

typedef enum { PROGRAM_ENDED, PROGRAM_LATE, PROGRAM_INTERRUPTED, PROGRAM_NOT_STARTED } ProgramEnd;

typedef struct {
    const StringList *words;
    const char *output; /* a file that gains both its streams; its input is empty */
    double deadline;
} Program;

/* `status` gets what a shell would show. The error is set only if it was not started. */
ProgramEnd program_run(Program program, int *status, Error *error);
/* The file that a shell would start for this word, or NULL. The caller frees it. */
char *program_find(const char *word);

/* Splits at blanks, heeding quotes and backslashes. What only a shell could do is refused. Free the
 * words in any case. */
bool command_split(const char *line, StringList *words, Error *error);
/* Adds the words so that a shell would read them back. */
void command_quote(const StringList *words, Text *text);

#endif
