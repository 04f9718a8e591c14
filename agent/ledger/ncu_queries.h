/* Questions about the counters that the ledger holds for this card. */
#ifndef SONDE_NCU_QUERIES_H
#define SONDE_NCU_QUERIES_H

#include "agent/ledger/ledger.h"

typedef struct {
    double value; /* NaN if ncu gave none */
    const char *spelling, *unit;
    const NcuRun *ncu_run; /* NULL if it was not asked */
    const NcuWorkload *counted;
} Reading;

/* The planner's latest run of ncu that asked for it, whatever came of that; or NULL. */
const NcuRun *ledger_ncu_run_for(const Ledger *ledger, const Counter *counter);
Reading counter_reading(const Ledger *ledger, const Counter *counter);
double counted_attribute(const Ledger *ledger, const char *metric);
/* Why ncu cannot be used, if this process has found that out; else NULL. */
const NcuRun *ledger_ncu_refusal(const Ledger *ledger);

/* What the counters say of the probe behind a quantity. */
typedef struct {
    const NcuRun *ncu_run; /* NULL if ncu was not asked */
    const NcuWorkload *counted;
    CrossCheck checks[MAX_RULES]; /* those that could be worked out */
    size_t check_count;
} CounterChecks;

CounterChecks counter_checks_on(const Ledger *ledger, const Quantity *quantity);
void counter_checks_free(CounterChecks *counter_checks);

#endif
