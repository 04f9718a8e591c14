/* Runs a user's program to its end, with no shell. Neither the program nor any process that it
 * starts is left running after it exits, after its deadline, or after sonde dies. */
#ifndef SONDE_PROGRAM_H
#define SONDE_PROGRAM_H

#include "runtime/base/string_list.h"

typedef enum { PROGRAM_ENDED, PROGRAM_LATE, PROGRAM_INTERRUPTED, PROGRAM_NOT_STARTED } ProgramEnd;

typedef struct {
    const StringList *words; /* the program and its arguments */
    const char *output;      /* the file to which its standard output and error are appended */
    double deadline;         /* a value of now_seconds() */
} Program;

/* Runs the program with empty standard input. `status` gets the exit status as a shell would show
 * it, which is 128 + N for signal N. The error is set only for PROGRAM_NOT_STARTED. */
ProgramEnd program_run(Program program, int *status, Error *error);
/* Returns the path of the file that a shell would run for the command name `word`, or NULL. The
 * caller frees it. */
char *program_find(const char *word);

#endif
