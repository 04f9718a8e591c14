/* How many SMs the GPU has in all. This process may be allowed to use fewer. */
#ifndef SONDE_SM_MASKED_H
#define SONDE_SM_MASKED_H

#include "agent/ledger/ledger.h"

typedef struct {
    double count;      /* NaN if it cannot be told */
    bool is_from_nvml; /* rather than from the %nsmid register, as a kernel read it */
} SmTotal;

/* `usable` is the conclusion on the SM count. */
SmTotal sm_total(const Ledger *ledger, const Conclusion *usable);

#endif
