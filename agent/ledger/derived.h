/* Gives verdicts on quantities that have no probes of their own. Their values come from other
 * quantities, or from what the driver, NVML or ncu reports. ledger_verify calls these. */
#ifndef SONDE_DERIVED_H
#define SONDE_DERIVED_H

#include "agent/ledger/ledger.h"

/* Evaluates the quantity's formula. The verdict has the lowest status among the formula's parts. */
Verdict verify_formula(const Ledger *ledger, const Quantity *quantity);
/* Takes the value of the most trusted source that the measurements do not contradict. */
Verdict verify_reported(const Ledger *ledger, const Quantity *quantity);

/* Adds a sentence on why the quantity has no value, if the ledger shows a cause. */
void explain_missing_part(const Ledger *ledger, const char *id, Text *text);

#endif
