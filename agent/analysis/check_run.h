/* Whether a kernel's output can be believed: it proved its work, and its own timing squares with
 * the worker's. */
#ifndef SONDE_CHECK_RUN_H
#define SONDE_CHECK_RUN_H

#include "agent/analysis/observation.h"

/* Reads a point, works out its samples, and checks its proof and timing. */
bool point_read(json_t *json, const Observation *observation, Point *point, Error *error);

typedef struct {
    double clock_mhz; /* NaN if unmeasured */
    double tolerance;
} ScalingLimits;

/* The stricter test for a probe that nobody has reviewed: from the control, at half the work, to
 * the point itself, the time that it claims must grow as the worker's does. `control` may be NULL.
 */
bool check_scaling(const Probe *probe, const Point *point, const Point *control,
                   ScalingLimits limits, Flaw *flaw);

/* One run's numerator or denominator, and their quotient or count, in the reducers' terms. */
double sample_term(const Point *point, size_t run, Term term);
double sample_reading(const Probe *probe, const Point *point, size_t run);
/* The median of a point's readings. */
double point_reading(const Probe *probe, const Point *point);

#endif
