/* Shows one experiment at 80 columns, for step mode and replay: what is about to run, and what came
 * of it. The report's list of steps uses the same descriptions. */
#ifndef SONDE_STEP_TEXT_H
#define SONDE_STEP_TEXT_H

#include "agent/ledger/ledger.h"

/* Prints source code with line numbers, and wraps long lines. */
void print_source(FILE *stream, const char *source, bool colour);
/* Adds the action's parameters to the text. Gives the kernel's source, which the caller frees. */
char *describe_action(const Action *action, const Values *known, Text *parameters);
/* Adds the reading at one set of parameter values, or why there is none. */
void describe_point(const Action *action, const Point *point, Text *text);
/* Fills an empty text with a phrase on what the observation timed, if that is known. */
void describe_timed(const Observation *observation, Text *text);
/* Prints machine code, whose first line is a heading. */
void print_listing(FILE *stream, const char *listing);
/* Prints the hypothesis, the expected range, the parameters and the source. `known` holds the
 * quantities that had been measured when the action ran. */
void print_action(FILE *stream, int id, const Action *action, const Values *known);
void print_observation(FILE *stream, const Observation *observation, const char *verdict);
/* Prints the answers of an earlier run beside those of `now`. With `recorded`, the earlier values
 * are the ones that its transcript states; otherwise they are computed again from its observations.
 */
void print_old_beside_new(FILE *stream, const Ledger *old, bool recorded, const Ledger *now);

#endif
