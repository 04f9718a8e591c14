/* Turns a probe and the values of its parameters into what the worker needs: source text to
 * compile, and a job with every size and argument worked out. */
#ifndef SONDE_RENDER_H
#define SONDE_RENDER_H

#include "agent/catalogue/probe.h"

/* Sets every parameter of the probe in `parameters`, to its value in `chosen` or else its default.
 * Each value is rounded, and checked against its range. `known` holds the measured quantities. */
bool render_parameters(const Probe *probe, const Values *known, const Values *chosen,
                       Values *parameters, Error *error);
/* Returns the value rounded down to the parameter's "multiple_of". */
double parameter_round(const Parameter *parameter, double value);
/* Returns the probe's source with each {{name}} replaced by that parameter's value. Braces around
 * anything else are left as they are. The caller frees the text. */
char *render_source(const Probe *probe, const Values *parameters);
/* Returns what the worker compiles: the rendered source, and those of `headers` that it includes.
 * Returns NULL if the source could make the compiler read any other file. */
CompileUnit *render_unit(const Probe *probe, const Values *parameters, json_t *headers,
                         Error *error);
/* Fills in the job, except for its compile unit, its seed and its repeats. `scope` must hold the
 * measured quantities and the parameters. It gains "footprint", "operations", "ways" and "records".
 */
bool render_job(const Probe *probe, Values *scope, Job *job, Error *error);

#endif
