/* One method's standing: its observations screened, reduced and checked against physics. */
#ifndef SONDE_CHECK_ESTIMATE_H
#define SONDE_CHECK_ESTIMATE_H

#include "agent/analysis/reduce.h"

/* What a judgement may rest on besides the observations. */
typedef struct {
    const Quantity *quantity;
    double tolerance, sustain_s;
    int architecture;
    const Values *known;           /* the concluded quantities */
    double claimed_dram_peak_gbps; /* for cross-checks only; NaN if nobody says */
    bool wants_template;           /* a model's probes alone do not verify it */
    bool disturbed_need;           /* a neighbour spoiled a quantity that this builds on */
    bool clock_drifts;             /* this is a rate, and the clock never settled */
} VerifyContext;

/* Looks only at the observations of the same witness as `action`: its probe, and run as planned or
 * not. So no number of a model's runs can swamp the planner's. */
Estimate estimate_from(VerifyContext context, const Action *action,
                       const Observations *observations);
bool estimate_covers(const Estimate *estimate, const Action *action);
/* False if the rule names something that the scope lacks. */
bool cross_check_apply(const Rule *rule, const Values *scope, CrossCheck *check);
bool cross_check_rests_on_claims(const CrossCheck *check);
/* Adds why the rule should hold, and for what it does not. */
void cross_check_explain(const CrossCheck *check, Text *text);

#endif
