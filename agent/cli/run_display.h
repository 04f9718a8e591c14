/* Shows a run on the terminal: its progress or its step-by-step prompts, and then its result. */
#ifndef SONDE_RUN_DISPLAY_H
#define SONDE_RUN_DISPLAY_H

#include "agent/cli/run_session.h"
#include "agent/cli/stepper.h"

typedef struct {
    Console console;
    ProgressLine progress;
    Stepper stepper;
} RunDisplay;

/* Returns the watchers to pass to a run. The display must stay at its address while the run goes
 * on. */
RunWatchers run_display_open(RunDisplay *display, bool quiet, bool step);
/* Prints the table of results, the error if it is set, and how to resume if there is work left.
 * Returns the exit status. */
ExitStatus run_display_result(RunDisplay *display, const RunResult *result, const Error *error);

#endif
