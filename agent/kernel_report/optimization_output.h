/* Shows an optimization: on a terminal, as JSON, and as a written report. The run must have at
 * least the original's attempt. */
#ifndef SONDE_OPTIMIZATION_OUTPUT_H
#define SONDE_OPTIMIZATION_OUTPUT_H

#include "agent/display/document.h"
#include "agent/optimize/optimization.h"

void print_optimization(FILE *stream, const Optimization *run);
/* `directory` may be NULL. */
json_t *optimization_to_json(const Optimization *run, const char *directory);
/* The caller frees these texts. */
char *optimization_report(const Optimization *run, Markup markup);
/* Returns one line on what has come of an attempt. */
char *attempt_progress(const Optimization *run, const Attempt *attempt);

#endif
