/* What the commands that measure have in common, from checking their input to writing results. */
#ifndef SONDE_SESSION_H
#define SONDE_SESSION_H

#include "agent/cli/options.h"
#include "agent/report/progress.h"

typedef struct {
    const Options *options;
    const char *output;
    Catalogue catalogue;
    ProgressLine progress;
    Loop loop;
} Session;

/* Checks all that can be checked without the GPU. `input` is a file that must not be overwritten.
 * Close the session whether or not this succeeds. */
bool session_open(Session *session, const Options *options, const char *input, Error *error);
/* Complains if there is no usable GPU. `targets` tells what to compile ahead, and may be NULL. */
bool session_reach_gpu(Session *session, json_t *targets);
/* Writes the results and the evidence, prints the table, and gives the exit status. */
ExitStatus session_report(Session *session);
void session_close(Session *session);

#endif
