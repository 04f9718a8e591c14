/* How many SMs the card has, as against how many this process may use. */
#ifndef SONDE_SM_MASKED_H
#define SONDE_SM_MASKED_H

#include "agent/ledger/ledger.h"

typedef struct {
    double count;       /* NaN if nothing tells */
    const char *source; /* "nvml" or "chip" */
} SmTotal;

SmTotal sm_total(const Ledger *ledger, const Conclusion *usable);

#endif
