/* The section of a run's report on what is in doubt. Every doubt is named with its reason, but
 * those with the same reason share an item, and only the first few are told at length. */
#ifndef SONDE_RUN_PROBLEMS_H
#define SONDE_RUN_PROBLEMS_H

#include "agent/ledger/ledger.h"
#include "agent/report/document.h"

/* `evidence` is the ledger's. */
void write_doubts(Document *document, const Ledger *ledger, json_t *evidence);

#endif
