/* The individual reducers, and the data that reduce.c prepares for them. Each reducer fills in the
 * value, the state and the account of `reduction->estimate`. Code outside this folder calls
 * reduce() instead. */
#ifndef SONDE_REDUCERS_H
#define SONDE_REDUCERS_H

#include "agent/analysis/reduce.h"

/* No estimate is stable with fewer repeats than this. */
enum { MIN_REPEATS = 3 };

/* The repeats of all the points that ran with the same parameters. */
typedef struct {
    const Point *point; /* the first of those points */
    Series readings;
    Series numerators, denominators; /* the two terms that each reading is the quotient of */
} Group;

typedef struct {
    const Quantity *quantity;
    const Probe *probe;
    double tolerance, sustain_s;
    StepChoice step;
    Points points;
    Group *groups; /* a reducer is called only if there is at least one */
    size_t group_count;
    Series readings; /* of all the groups, in the order in which they ran */
    Estimate *estimate;
} Reduction;

/* Takes the median of the repeats as the value, and judges from their scatter whether it is stable.
 */
void estimate_from_repeats(Reduction *reduction, Series repeats);

/* These reducers, in reduce_repeats.c, take the value straight from the readings. */
void reduce_median(Reduction *reduction);
void reduce_highest(Reduction *reduction);
void reduce_settled(Reduction *reduction);
void reduce_distinct(Reduction *reduction);

/* These reducers, in reduce_sweep.c, take it from how the readings change with a parameter. */
void reduce_slope(Reduction *reduction);
void reduce_rise(Reduction *reduction);
void reduce_knee(Reduction *reduction);
void reduce_growth(Reduction *reduction);
void reduce_steps(Reduction *reduction);
void reduce_limit(Reduction *reduction);

#endif
