/* Looks up the values that Nsight Compute (ncu) has given on the present GPU, and checks a
 * quantity's probe against them. */
#ifndef SONDE_NCU_QUERIES_H
#define SONDE_NCU_QUERIES_H

#include "agent/ledger/ledger.h"

typedef struct {
    double value;               /* NaN if ncu gave none */
    const char *spelling;       /* the name under which ncu gave the metric */
    const char *unit;           /* ncu's unit for it, or NULL */
    const NcuRun *ncu_run;      /* NULL if ncu was not asked for the metric */
    const NcuWorkload *counted; /* the launch that it was read on */
} Reading;

/* Returns the planner's latest run of ncu that asked for the counter, whether or not it got a
 * value. Returns NULL if there is none. */
const NcuRun *ledger_ncu_run_for(const Ledger *ledger, const Counter *counter);
Reading counter_reading(const Ledger *ledger, const Counter *counter);
/* Returns the value of one of ncu's device attributes, or NaN if it was not read. */
double counted_attribute(const Ledger *ledger, const char *metric);
/* Returns the run that found ncu to be missing or to lack permission, or NULL. A run from before
 * the latest resume does not count, because the user may have fixed the problem since. */
const NcuRun *ledger_ncu_refusal(const Ledger *ledger);

/* The outcome of a quantity's counter checks, which test whether its probe did what it declares. */
typedef struct {
    const NcuRun *ncu_run; /* NULL if ncu was not asked */
    const NcuWorkload *counted;
    CrossCheck checks[MAX_RULES]; /* only the rules whose metrics ncu gave */
    size_t check_count;
} CounterChecks;

/* The result is empty unless the run has --ncu. The caller frees it. */
CounterChecks counter_checks_on(const Ledger *ledger, const Quantity *quantity);
void counter_checks_free(CounterChecks *counter_checks);

#endif
