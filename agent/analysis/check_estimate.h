/* Makes one method's estimate from its observations. Points that cannot be trusted are left out,
 * the rest are reduced to a value, and that value is tested against the quantity's rules. */
#ifndef SONDE_CHECK_ESTIMATE_H
#define SONDE_CHECK_ESTIMATE_H

#include "agent/analysis/reduce.h"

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
} VerifyContext;

/* Makes the estimate that `action` belongs to, from those of the observations that the estimate
 * covers. The caller frees it. */
Estimate estimate_from(VerifyContext context, const Action *action,
                       const Observations *observations);
/* Whether the action's observation counts towards the estimate. A probe's planned runs and its runs
 * with a model's parameters make separate estimates, so a model cannot shift the planner's result
 * by running the probe many times. */
bool estimate_covers(const Estimate *estimate, const Action *action);

/* Evaluates the rule and fills in `check`, whose `named` values the caller frees. Returns false if
 * the rule cannot be evaluated, usually because it names something that the scope lacks. */
bool cross_check_apply(const Rule *rule, const Values *scope, CrossCheck *check);
/* Whether the rule uses a value that the driver or NVML reports. */
bool cross_check_rests_on_claims(const CrossCheck *check);
/* Adds a clause that gives the reason for the rule, its formula, and the values that break it. */
void cross_check_explain(const CrossCheck *check, Text *text);
/* Whether the rule cannot be evaluated even though the scope has every name in it, as when it
 * divides by zero. If so, `error` says why. */
bool rule_is_undefined(const Rule *rule, const Values *scope, Error *error);

#endif
