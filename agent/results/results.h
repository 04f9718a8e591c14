/* results.json: one flat object with each target's value. It depends only on the ledger. */
#ifndef SONDE_RESULTS_H
#define SONDE_RESULTS_H

#include "agent/results/answer.h"

/* The key that --explain adds. */
#define EXPLANATION_KEY "_evidence"

/* A new object. With `explain` it gains EXPLANATION_KEY, unless a target has that name. */
json_t *results_to_json(const Ledger *ledger, bool explain);

#endif
