/* The value and status that a quantity would get from the run's present state. */
#ifndef SONDE_VERDICTS_H
#define SONDE_VERDICTS_H

#include "agent/ledger/ledger.h"

VerifyContext ledger_verify_context(const Ledger *ledger, const Quantity *quantity);
/* Like verify, but also for a quantity that is derived or reported. */
Verdict ledger_verify(const Ledger *ledger, const Quantity *quantity, const Observations *cited);
Status ledger_status(const Ledger *ledger, const Quantity *quantity, const Observations *cited);

/* Whether a resumed run could still do something for the target. */
bool ledger_is_open(const Ledger *ledger, const Target *target);

#endif
