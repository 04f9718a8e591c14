/* evidence.json, a pure function of the ledger. docs/formats.md has the format. */
#ifndef SONDE_EVIDENCE_H
#define SONDE_EVIDENCE_H

#include "agent/results/answer.h"

enum { EVIDENCE_FORMAT = 1 };

json_t *evidence_to_json(const Ledger *ledger);
/* Of a target's entry in the evidence. A status that is not known counts as a doubt. */
bool entry_is_disputed_or_failed(json_t *entry);

#endif
