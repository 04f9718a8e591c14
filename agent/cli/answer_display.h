/* Shows the result of a run that 'sonde ask' began, whether ask or resume has finished it. */
#ifndef SONDE_ANSWER_DISPLAY_H
#define SONDE_ANSWER_DISPLAY_H

#include "agent/cli/run_display.h"

/* Declares --json. It is saved, so that a resumed run answers in the same form. */
void answer_display_declare(CommandLine *line, bool *json, const char *help);
/* Prints the answer as sentences or as JSON, the error if it is set, and how to resume if there is
 * work left. Returns the exit status, which is the same as that of 'sonde run'. */
ExitStatus answer_display_result(RunDisplay *display, const RunResult *result, bool json,
                                 const Error *error);

#endif
