/* results.json, a pure function of the ledger. */
#ifndef SONDE_RESULTS_H
#define SONDE_RESULTS_H

#include "agent/results/answer.h"

/* The key that --explain adds. */
#define EXPLANATION_KEY "_evidence"

json_t *results_to_json(const Ledger *ledger, bool explain);
#endif
