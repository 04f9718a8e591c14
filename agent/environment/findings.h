/* What is unusual about the GPU or the word of its driver: a pure function of the ledger. */
#ifndef SONDE_FINDINGS_H
#define SONDE_FINDINGS_H

#include "agent/ledger/ledger.h"

/* Arrays as evidence.json has them. */
typedef struct {
    json_t *found, *skipped;
} Findings;

Findings findings_of(const Ledger *ledger);
void findings_free(Findings *findings);

#endif
