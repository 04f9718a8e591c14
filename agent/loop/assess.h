/* One method's standing: its observations screened, reduced and checked against physics. */
#ifndef SONDE_ASSESS_H
#define SONDE_ASSESS_H

#include "agent/loop/reduce.h"

/* What a judgement may rest on besides the observations. */
typedef struct {
    const Quantity *quantity;
    double tolerance;
    const Values *known; /* the concluded quantities */
    bool wants_template; /* a model's probes alone do not verify it, since templates could check
                            them */
} Grounds;

/* Looks only at those of the observations that ran `probe`. */
Estimate assess(Grounds grounds, const Probe *probe, const Observations *observations);

#endif
