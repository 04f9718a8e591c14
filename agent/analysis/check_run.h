/* Decides whether the output of a kernel can be trusted, and reads numbers from it. The kernel's
 * checksum must show that it did the work, and its own timers must agree with the worker's. */
#ifndef SONDE_CHECK_RUN_H
#define SONDE_CHECK_RUN_H

#include "agent/analysis/observation.h"

/* Reads one point of the observation from its JSON, works out its samples, and checks the checksum
 * and the timers of every repeat. A failed check sets the point's `objection` and `flaw`, and is
 * not an error: this returns false only if the JSON is malformed or does not fit the probe. */
bool point_read(json_t *json, const Observation *observation, Point *point, Error *error);

typedef struct {
    double clock_mhz; /* the measured core clock, or NaN if it is not measured yet */
    double tolerance; /* the quantity's tolerance, as a fraction */
} ScalingLimits;

/* Applies the extra checks for a probe that a model wrote. `control` is the same launch at half the
 * work, or NULL if there was none. From the control to the point, the time that the kernel reports
 * must grow as much as the time that the worker measured. */
bool check_scaling(const Probe *probe, const Point *point, const Point *control,
                   ScalingLimits limits, Flaw *flaw);

/* The slack that comparisons of a kernel's timer with the worker's allow. */
extern const double TIMER_SLACK_NS;
/* The shortest interval from which a kernel's timer gives a usable ratio. */
extern const double MIN_TIMED_NS;

/* Returns the cycles, the nanoseconds or the operations of one repeat of the point. */
double sample_term(const Point *point, size_t run, Term term);
/* Returns what the probe's reducer reads from one repeat, such as cycles per operation. A reading
 * is in cycles, nanoseconds, bytes and operations, and is not yet in the quantity's unit. */
double sample_reading(const Probe *probe, const Point *point, size_t run);
/* Returns the median of the readings of the point's repeats. */
double point_reading(const Probe *probe, const Point *point);

#endif
