/* Works out the value and status that a quantity would get from the present state of a run. This
 * connects the verifier, which knows nothing of the ledger, to the ledger. */
#ifndef SONDE_VERDICTS_H
#define SONDE_VERDICTS_H

#include "agent/ledger/ledger.h"

/* The context points into the ledger, and is valid until the next event is applied. */
VerifyContext ledger_verify_context(const Ledger *ledger, const Quantity *quantity);
/* Gives a verdict on a quantity of any kind. `cited` is ignored if the quantity is derived or
 * reported. The caller frees the verdict. */
Verdict ledger_verify(const Ledger *ledger, const Quantity *quantity, const Observations *cited);
/* Returns only the status that ledger_verify would give. */
Status ledger_status(const Ledger *ledger, const Quantity *quantity, const Observations *cited);

/* Whether a resumed run could still do something for the target. */
bool ledger_is_open(const Ledger *ledger, const Target *target);
/* ncu takes seconds, which --all does not spend on what the driver reports too. */
bool ledger_wants_ncu_for(const Ledger *ledger, const Target *target);

#endif
