/* From a probe and parameter values to source text and a job for the worker. */
#ifndef SONDE_RENDER_H
#define SONDE_RENDER_H

#include "agent/catalogue/probe.h"

/* Gives every parameter a value: the chosen one, else its default, rounded and range-checked.
 * `known` holds the measured quantities. */
bool render_parameters(const Probe *probe, const Values *known, const Values *chosen,
                       Values *parameters, Error *error);
/* `value` rounded down as the parameter demands. */
double parameter_round(const Parameter *parameter, double value);
/* Replaces each {{name}} that `parameters` has. The caller frees the text. */
char *render_source(const Probe *probe, const Values *parameters);
/* What the worker compiles: the source, and those of `headers` that it includes. Refuses source
 * that would make the compiler read anything else. */
CompileUnit *render_unit(const Probe *probe, const Values *parameters, json_t *headers,
                         Error *error);
/* Fills in all but the unit, seed and repeats. `scope` must hold the known quantities and the
 * parameters, and gains the workload's names. */
bool render_job(const Probe *probe, Values *scope, Job *job, Error *error);

#endif
