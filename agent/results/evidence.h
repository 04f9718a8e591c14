/* evidence.json: each answer with all that supports it. It depends only on the ledger, and
 * docs/formats.md has the format. */
#ifndef SONDE_EVIDENCE_H
#define SONDE_EVIDENCE_H

#include "agent/results/answer.h"

enum { EVIDENCE_FORMAT = 1 };

json_t *evidence_to_json(const Ledger *ledger);

#endif
