/* sonde resume: continues a run that was interrupted, or that is waiting for a model's reply. */
#ifndef SONDE_RESUME_H
#define SONDE_RESUME_H

#include "agent/cli/run_session.h"

typedef struct {
    const char *directory;
    const char *reply;    /* a file with the answer to the run's request.md, or NULL */
    bool answers_in_json; /* --json, for a run that 'sonde ask' began */
    SessionOptions session;
    PlanningOptions planning;
} ResumeOptions;

/* Continues the run, and saves its results. Free the result whether or not this succeeds. */
bool resume_run(const ResumeOptions *options, RunWatchers watchers, RunResult *result,
                Error *error);

ExitStatus resume_main(CommandLine *line);

#endif
