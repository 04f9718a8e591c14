/* An action and its observation, shown to a person at 80 columns. */
#ifndef SONDE_STEP_TEXT_H
#define SONDE_STEP_TEXT_H

#include "agent/ledger/ledger.h"

/* With line numbers; long lines are folded. */
void print_source(FILE *stream, const char *source, bool colour);
/* Adds its parameters, and gives its source, which the caller frees. */
char *describe_action(const Action *action, const Values *known, Text *parameters);
void describe_point(const Action *action, const Point *point, Text *text);
/* The hypothesis, the expected range, the parameters and the source. `known` is as when it runs. */
void print_action(FILE *stream, int id, const Action *action, const Values *known);
void print_observation(FILE *stream, const Observation *observation, const char *verdict);
/* A recording's answers beside those of `now`. With `recorded`, the old ones are what the
 * transcript says, rather than what its observations come to. */
void print_old_beside_new(FILE *stream, const Ledger *old, bool recorded, const Ledger *now);

#endif
