/* What another process on the GPU did to the observations. Its time slices stretch all methods
 * alike and empty the caches, so agreement would prove nothing. But a repeat that fits between two
 * of its slices is clean, and the rest can be dropped. Under MPS it runs alongside, and nothing is
 * clean. */
#ifndef SONDE_CONTENTION_H
#define SONDE_CONTENTION_H

#include "agent/analysis/observation.h"
#include "agent/common/stats.h"

/* What has been seen since the run was last started or resumed. */
typedef struct {
    bool sliced, slowed, has_other_mps_clients;
    Series slices, gaps; /* in nanoseconds: our stretches of time, and what lay between them */
    size_t slices_judged, slowdown_judged; /* the observations up to here are dealt with */
} Contention;

/* Takes in the last of the observations, and marks or thins whichever it bears on. */
void contention_observe(Contention *contention, Observation *const observations[], size_t count);
/* Forgets the neighbours, and frees what it holds. */
void contention_reset(Contention *contention);
bool contention_was_seen(const Contention *contention);
/* By how much to scale an observation's work so that it fits between slices; NaN if it does
 * already, or nothing would. */
double contention_work_factor(const Contention *contention, const Observation *observation);

/* What a look found, in percent; NaN for any other observation. */
double observed_share_pct(const Observation *observation);
double observed_slowdown_pct(const Observation *observation);
bool observation_shows_slices(const Observation *observation);
bool observation_shows_slowdown(const Observation *observation);
/* The other MPS clients that NVML counted meanwhile. */
int64_t observed_other_mps_clients(const Observation *observation);

#endif
