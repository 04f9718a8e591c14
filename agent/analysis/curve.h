/* Finds the size of a cache in a curve of latency against footprint. The latency is flat while the
 * footprint fits in the cache, and steps up to a higher plateau once it does not. The analysis also
 * says where more points are needed to locate that step.
 *
 * Also finds the knee of a curve: the setting, such as a stride, beyond which the readings stop
 * changing. A cache's line size shows itself in this way. */
#ifndef SONDE_CURVE_H
#define SONDE_CURVE_H

#include "agent/catalogue/quantity.h"
#include "agent/common/stats.h"
#include "runtime/base/text.h"

typedef struct {
    double bytes, latency;
    double noise;     /* the interquartile range of the latency over its repeats */
    double deviation; /* the standard deviation of its repeats, as a fraction of the latency */
    size_t repeats;
    double setting; /* the value of the probe's size parameter that gave this footprint */
} CurvePoint;

/* A range of footprints over which the latency hardly changes. */
typedef struct {
    size_t first, last; /* indices into the curve's points */
    double latency;
} Plateau;

typedef enum {
    CURVE_FLAT,   /* no step has a plateau on each side, or the last points are still rising */
    CURVE_COARSE, /* there is a step, but more points are needed around it */
    CURVE_SHORT, /* the curve ends so soon that the step may be the first of a cache's two halves */
    CURVE_RESOLVED, /* the step is located as closely as was asked */
} CurveState;

typedef struct {
    CurvePoint *points; /* one for each footprint; curve_analyse sorts them, smallest first */
    size_t point_count;
    Plateau *plateaus;
    size_t plateau_count;
    CurveState state;
    /* The position of the step and its uncertainty. Both are NaN if the state is CURVE_FLAT. */
    double step_bytes, step_noise_bytes;
    double foot_bytes; /* the last footprint before the step begins, or NaN likewise */
    size_t *gaps;      /* the indices of the points just after which more points are needed */
    size_t gap_count;
} Curve;

/* The footprints between which a cache's capacity must lie. Either is NaN if it is not known. */
typedef struct {
    double low, high;
} Bounds;

/* A step that a witness found may be off by this fraction. */
extern const double WITNESS_TOLERANCE;
/* A step counts as the last one only if the curve goes on to this multiple of its footprint. */
extern const double CURVE_REACH;

void curve_add(Curve *curve, CurvePoint point);
/* Finds the plateaus and the chosen step. `resolution` is how close the points on the two sides of
 * the step must be, as a fraction of the footprint. */
void curve_analyse(Curve *curve, double resolution, StepChoice choice);
/* Returns how many repeats each point needs, for the noise not to break up the plateaus. */
size_t curve_repeats_needed(const Curve *curve, StepChoice choice);
/* Returns what even an unfinished curve shows of the capacity. The curve must be analysed. */
Bounds curve_bounds(const Curve *curve);
/* Adds a clause such as "the latency is 277 from 256 KiB to 22 MiB, then 522 from ...". */
void curve_describe(const Curve *curve, Text *text);
void curve_free(Curve *curve);

/* Returns the smallest setting from which all readings are close to the reading at the largest
 * setting. Returns 0 if only the largest setting is, because then no plateau was reached.
 *
 * The curve is flat if its readings differ by less than the fraction `least_rise`. A flat curve
 * gives 1 if the settings start at 1. Otherwise it gives 0, because the knee may lie below the
 * smallest setting. The settings may be in any order. */
double knee_of(Series settings, Series readings, double least_rise);

#endif
