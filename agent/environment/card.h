/* Which card a run was on, and how NVML says that it is. */
#ifndef SONDE_CARD_H
#define SONDE_CARD_H

#include "agent/ledger/ledger.h"

/* NVML's name for it, since a false driver leaves that alone; else the driver's, or NULL. */
const char *card_model(const Ledger *ledger);
/* A new object, as "card" in evidence.json. */
json_t *card_to_json(const Ledger *ledger);

#endif
