/* sonde tune: finds the fastest values of a kernel's macros for which it is right. */
#ifndef SONDE_COMMAND_TUNE_H
#define SONDE_COMMAND_TUNE_H

#include "agent/cli/launch_options.h"
#include "agent/cli/tune_session.h"

typedef struct {
    const char *file;     /* NULL with `recorded` */
    const char *recorded; /* a file of another tuner's times, or NULL */
    const char *ceilings; /* a run directory, or NULL */
    const char *run_dir;
    LaunchOptions launch;
    TuneBudgetOptions budget;
} TuneOptions;

/* Free the result whether or not this succeeds. */
bool tune_command_run(const TuneOptions *options, TuneSession session, TuneResult *result,
                      Error *error);

ExitStatus tune_main(CommandLine *line);

#endif
