/* Plateaus and steps in latency against footprint. */
#ifndef SONDE_CURVE_H
#define SONDE_CURVE_H

#include "agent/catalogue/quantity.h"
#include "agent/common/stats.h"
#include "runtime/base/text.h"

typedef struct {
    double bytes, latency;
    double noise;   /* the latency's interquartile range over repeats */
    double setting; /* the parameter value that gave this footprint */
} CurvePoint;

typedef struct {
    size_t first, last; /* indices of points */
    double latency;
} Plateau;

typedef enum {
    CURVE_FLAT,   /* no step with a plateau on each side, or the last points still climb */
    CURVE_COARSE, /* the step is there, but its gaps need more points */
    CURVE_SHORT,  /* the step could be only the first half of a split cache */
    CURVE_RESOLVED,
} CurveState;

typedef struct {
    CurvePoint *points; /* by rising footprint, each footprint once */
    size_t point_count;
    Plateau *plateaus;
    size_t plateau_count;
    CurveState state;
    double step_bytes, step_noise_bytes; /* of the step sought; NaN while flat */
    size_t *gaps;                        /* more points are needed just after each of these */
    size_t gap_count;
} Curve;

/* How far a curve must reach past a step, as a multiple of it, for that to be the last. */
extern const double CURVE_REACH;

void curve_add(Curve *curve, CurvePoint point);
/* `resolution` is how narrowly the step must be bracketed, as a share of its size. */
void curve_analyse(Curve *curve, double resolution, StepChoice choice);
/* Adds a sentence such as "277 from 256 KiB to 22 MiB, then 522 from ...". */
void curve_describe(const Curve *curve, Text *text);
void curve_free(Curve *curve);
/* Adds such as "50.5 MiB". */
void describe_bytes(double bytes, Text *text);

#endif
