/* Looks up the values that Nsight Compute (ncu) and CUPTI have given on the present GPU. */
#ifndef SONDE_NCU_QUERIES_H
#define SONDE_NCU_QUERIES_H

#include "agent/ledger/ledger.h"

typedef struct {
    double value;               /* NaN if the tool gave none */
    const char *spelling;       /* the name under which the tool gave the metric */
    const char *unit;           /* ncu's unit for it, or NULL */
    const NcuRun *ncu_run;      /* NULL if the tool was not asked for the metric */
    const NcuWorkload *counted; /* the launch that it was read on */
} Reading;

/* Which of the planner's runs a value may come from. */
typedef struct {
    CounterTool tool;
    bool is_for_explanation; /* it must equal the run's */
} RunFilter;

/* Reads a metric on the quantity's probe. `spellings` lists the metric's names, best first. */
Reading quantity_reading(const Ledger *ledger, RunFilter filter, const Quantity *quantity,
                         json_t *spellings);

/* The functions below look only at runs of ncu. */

/* Returns the planner's latest run of ncu that asked for the counter, whether or not it got a
 * value. Returns NULL if there is none. */
const NcuRun *ledger_ncu_run_for(const Ledger *ledger, const Counter *counter);
Reading counter_reading(const Ledger *ledger, const Counter *counter);
/* Returns the value of one of ncu's device attributes, or NaN if it was not read. */
double counted_attribute(const Ledger *ledger, const char *metric);
/* Returns the run that found ncu to be missing or to lack permission, or NULL. A run from before
 * the latest resume does not count, because the user may have fixed the problem since. */
const NcuRun *ledger_ncu_refusal(const Ledger *ledger);

#endif
