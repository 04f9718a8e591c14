/* Keeps the ledger's index up to date as the ledger changes. Only the code that applies events
 * calls these functions. */
#ifndef SONDE_INDEX_H
#define SONDE_INDEX_H

#include "agent/ledger/ledger.h"

/* Each of these four indexes the item of its kind that was last appended to the ledger. */
void index_add_quantity(Ledger *ledger);
void index_add_probe(Ledger *ledger);
void index_add_observation(Ledger *ledger);
void index_add_conclusion(Ledger *ledger);

/* Call this when a target that had no quantity has been given one. */
void index_add_meaning(Ledger *ledger, const Target *target);
/* Call this after targets have been added or removed, or after a target's quantity has changed. */
void index_rebuild_targets(Ledger *ledger);
void index_free(Ledger *ledger);

#endif
