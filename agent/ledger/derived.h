/* Verdicts on quantities that have no probes of their own. */
#ifndef SONDE_DERIVED_H
#define SONDE_DERIVED_H

#include "agent/ledger/ledger.h"

Verdict verify_formula(const Ledger *ledger, const Quantity *quantity);
/* The word of the most trusted source that the measurements allow. */
Verdict verify_reported(const Ledger *ledger, const Quantity *quantity);

#endif
