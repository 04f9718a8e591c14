/* Sums up, for the explanation, what the hardware counters confirmed in a run, or why none could be
 * read. */
#ifndef SONDE_COUNTER_SUMMARY_H
#define SONDE_COUNTER_SUMMARY_H

#include "agent/ledger/ledger.h"

/* The counts are of counter rules and instruction counts together, over all the run's quantities.
 */
typedef struct {
    size_t held, failed, skipped;
    bool used_cupti, used_ncu; /* for a check that held or failed */
    Text sentences;
} CounterSummary;

/* The caller frees the sentences. */
CounterSummary counter_summary_of(const Ledger *ledger);
json_t *counter_summary_to_json(const CounterSummary *summary);

#endif
