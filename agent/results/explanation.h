/* What --explain adds to results.json: a short form of evidence.json, for a reader who is given
 * only the results file. */
#ifndef SONDE_EXPLANATION_H
#define SONDE_EXPLANATION_H

#include "agent/ledger/ledger.h"

json_t *explanation_to_json(const Ledger *ledger);

#endif
