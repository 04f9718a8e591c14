/* The first run of a profiled program, which only times its launches. */
#ifndef SONDE_SURVEY_H
#define SONDE_SURVEY_H

#include "runtime/program/runner.h"

/* Returns the launches, with those marked that count. If none does, the capture has a problem. This
 * also sets the runner's `launch_filter`, so that ncu will see just the launches of the list. */
LaunchList survey_program(Runner *runner);

#endif
