/* Keeps the ledger's index in step with it. Only the code that applies events calls these. */
#ifndef SONDE_INDEX_H
#define SONDE_INDEX_H

#include "agent/ledger/ledger.h"

/* Each of these takes in the item that was last added to the ledger. */
void index_add_quantity(Ledger *ledger);
void index_add_probe(Ledger *ledger);
void index_add_observation(Ledger *ledger);
void index_add_conclusion(Ledger *ledger);

/* For a target that has been given its first meaning. */
void index_add_meaning(Ledger *ledger, const Target *target);
/* After targets have been added or removed, or one has changed its meaning. */
void index_rebuild_targets(Ledger *ledger);
void index_free(Ledger *ledger);

#endif
