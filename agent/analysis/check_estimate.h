/* Makes one method's estimate from its observations. Points that cannot be trusted are left out,
 * the rest are reduced to a value, and that value is tested against the quantity's rules. */
#ifndef SONDE_CHECK_ESTIMATE_H
#define SONDE_CHECK_ESTIMATE_H

#include "agent/analysis/reduce.h"

/* What a quantity's witness shows of the step that its other methods look for. */
typedef struct {
    const Probe *probe; /* NULL if no witness has run */
    bool is_stable, is_disturbed;
    double value;  /* in the quantity's unit, or NaN */
    Bounds bounds; /* in bytes */
} Witness;

/* The quantities that are disputed, each with the least and the most that it can be, or NaN. */
typedef struct {
    Values at_least, at_most;
} Disputes;

/* Everything that an estimate or a verdict depends on, apart from the observations. */
typedef struct {
    const Quantity *quantity;
    double tolerance;    /* how far methods may differ, as a fraction; 0 means exactly equal */
    double sustain_s;    /* how long --sustain asks for the load to last, or 0 */
    int architecture;    /* as in sm_90 */
    const Values *known; /* the values of the quantities that are concluded so far */
    /* The theoretical DRAM bandwidth by the reported bus width and memory clock, or NaN if they are
     * not reported. Only cross-checks may use it. */
    double claimed_dram_peak_gbps;
    bool wants_template; /* a model's experiments cannot verify the quantity without a template */
    bool disturbed_need; /* another process disturbed a quantity that this one needs */
    bool clock_drifts;   /* this quantity is a rate, and the core clock never settled */
    int analysis;        /* the ANALYSIS_VERSION whose rules apply */
    const Disputes *disputes; /* of the known quantities; may be NULL */
    Witness witness;
} VerifyContext;

/* Makes the estimate that `action` belongs to, from those of the observations that the estimate
 * covers. The caller frees it. */
Estimate estimate_from(VerifyContext context, const Action *action,
                       const Observations *observations);
/* Whether the action's observation counts towards the estimate. A probe's planned runs and its runs
 * with a model's parameters make separate estimates, so a model cannot shift the planner's result
 * by running the probe many times. */
bool estimate_covers(const Estimate *estimate, const Action *action);

/* Whether the point meets the preconditions, if the quantity `id` has this value in place of its
 * own. */
bool point_would_meet_preconditions(VerifyContext context, const Point *point, const char *id,
                                    double value);
#endif
