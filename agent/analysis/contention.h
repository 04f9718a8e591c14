/* Filters out measurements that another process on the GPU has disturbed.
 *
 * When processes take turns in time slices, all methods are slowed alike and the caches are emptied
 * at each switch, so agreement between methods would prove nothing. But a repeat that fits inside
 * one of sonde's own slices is undisturbed, so those repeats are kept and the others are dropped.
 * Under MPS the other process runs at the same time, and no repeat can be shown to be undisturbed.
 *
 * The other process is detected by contention checks, which are observations of
 * TIME_SHARE_QUANTITY and SLOWDOWN_QUANTITY. planner/contention_check.c decides when to run them.
 */
#ifndef SONDE_CONTENTION_H
#define SONDE_CONTENTION_H

#include "agent/analysis/observation.h"
#include "agent/common/stats.h"

/* What has been seen of other processes since the run was last started or resumed. */
typedef struct {
    bool sliced;                /* another process takes time slices */
    bool slowed;                /* another process runs on the same SMs at the same time */
    bool has_other_mps_clients; /* NVML counted an MPS client besides the worker */
    int analysis;               /* the ANALYSIS_VERSION of the latest observation */
    Series slices;              /* the lengths of sonde's own time slices, in nanoseconds */
    Series gaps;                /* the lengths of the waits between those slices, in nanoseconds */
    /* How many observations, from the first, have been filtered or cleared for each cause. */
    size_t slices_judged, slowdown_judged;
} Contention;

/* Call this each time that an observation is appended to the array. If another process has been
 * seen, it filters every observation since the last clean check: it drops interrupted repeats, and
 * marks a point as `disturbed` if none of its repeats can be kept. */
void contention_observe(Contention *contention, Observation *const observations[], size_t count);
/* Forgets the other processes that were seen, and frees the struct's memory. The struct stays
 * usable, and observations that were filtered or cleared are not looked at again. */
void contention_reset(Contention *contention);
bool contention_was_seen(const Contention *contention);
/* Returns the factor by which to scale the observation's work so that a launch fits in a time
 * slice. Returns NaN if a launch fits already, or if no size would help. */
double contention_work_factor(const Contention *contention, const Observation *observation);

enum { SHORT_CHECK_REPEATS = 2 };

/* Whether this is a short time-share check with a gap in just one repeat, which decides nothing. */
bool share_check_is_tied(const Observation *observation);
/* Returns the percentage of the GPU's time that a time-share check got, or NaN for a tied check
 * and for any other observation. */
double observed_share_pct(const Observation *observation);
/* Returns the time that a slowdown check's work took, as a percentage of its time on an idle SM,
 * or NaN for any other observation. */
double observed_slowdown_pct(const Observation *observation);
bool observation_shows_slices(const Observation *observation);
bool observation_shows_slowdown(const Observation *observation);
/* Returns how many MPS clients besides the worker NVML counted during the observation. */
int64_t observed_other_mps_clients(const Observation *observation);

#endif
