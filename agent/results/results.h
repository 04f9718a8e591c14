/* results.json and evidence.json: pure functions of the ledger. */
#ifndef SONDE_RESULTS_H
#define SONDE_RESULTS_H

#include "agent/results/answer.h"

enum { EVIDENCE_FORMAT = 1 };

/* The key that --explain adds. */
#define EXPLANATION_KEY "_evidence"

json_t *results_to_json(const Ledger *ledger, bool explain);
json_t *evidence_to_json(const Ledger *ledger);
/* Of a target's entry in the evidence. A status that is not known counts as a doubt. */
bool entry_is_disputed_or_failed(json_t *entry);

#endif
