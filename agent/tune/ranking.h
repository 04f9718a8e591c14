/* What follows from a tuning: its winners, their order, the effect of each parameter, and how near
 * the winner is to the GPU's roof. */
#ifndef SONDE_TUNING_RANKING_H
#define SONDE_TUNING_RANKING_H

#include "agent/tune/tuning.h"

/* Returns its time from the rematch if it has one, and else from its screening. That of a try which
 * has failed is INFINITY. */
double try_time(const Tuning *tuning, const Try *attempt, size_t which_case);
/* Returns the number of launches behind its time at the launch's own sizes. */
size_t try_launches(const Try *attempt);
/* Returns the number of searched tries with this outcome. */
size_t tuning_count(const Tuning *tuning, TryOutcome outcome);
/* Returns a case's values, over those of the launch. The caller frees them. */
Values tuning_case_sizes(const Tuning *tuning, size_t which_case);
/* Returns the fastest of the rematch, or before that the fastest so far. NULL if there is none. */
const Try *tuning_best(const Tuning *tuning, size_t which_case);
/* Returns the untuned configuration's time divided by that of the try, which may be NULL; or NaN.
 */
double tuning_speedup(const Tuning *tuning, const Try *attempt, size_t which_case);
/* Whether the middle halves of the best and the untuned kernel's times are apart, at the launch's
 * own sizes. */
bool tuning_gain_is_beyond_spread(const Tuning *tuning);

typedef struct {
    const Try *attempt;
    double time_ns;
} RankedTry;
/* Returns the searched tries: the best first, the others by their time, and failures last. There
 * are `searched_count` of them, and the caller frees the array. */
RankedTry *tuning_ranking(const Tuning *tuning, size_t which_case);

typedef struct {
    size_t tries;
    double best_ns; /* INFINITY if none of them passed */
} ValueEffect;
/* Returns an array, which the caller frees, with an entry for each value of the parameter. */
ValueEffect *tuning_effects(const Tuning *tuning, size_t parameter);

/* Rates are per second, and anything unknown is NaN. */
typedef struct {
    double bytes, flops;         /* what the winner reaches */
    double dram_roof, fp32_roof; /* what the GPU was measured to do */
    double dram_pct, fp32_pct;   /* the winner's shares of those */
    bool bytes_are_stated;       /* otherwise they are those of the buffers */
    bool roofs_are_from_run;     /* otherwise they are the worker's quick measurements */
} RoofShare;
RoofShare tuning_roof_share(const Tuning *tuning);

#endif
