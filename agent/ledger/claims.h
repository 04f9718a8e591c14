/* What the driver and NVML say, and what chips of each architecture are built with. None of it
 * goes into a measured value. */
#ifndef SONDE_CLAIMS_H
#define SONDE_CLAIMS_H

#include "agent/common/chips.h"
#include "agent/ledger/ledger.h"

/* The sources that are asked in every run are those before this. */
#define SOURCE_COUNT SOURCE_NCU

/* By the code that the GPU took, which no attribute can falsify. NULL for an unknown chip. */
const Chip *ledger_chip(const Ledger *ledger);
/* A MIG slice has a part of the card's SMs and memory, and NVML speaks of the whole. */
bool is_mig_slice(const Ledger *ledger);
/* That, or an MPS client. */
bool has_part_of_gpu(const Ledger *ledger);

/* Such as "The driver". */
const char *source_title(ClaimSource source);
/* ncu's names for the claims that it can give too; the caller releases the array. */
json_t *ncu_claim_metrics(void);
/* All that a source said, or NULL. */
json_t *claims_of(const Ledger *ledger, ClaimSource source);
/* NULL or NaN where the source says nothing. */
const char *claimed_text(const Ledger *ledger, ClaimSource source, const char *name);
double claimed_number(const Ledger *ledger, ClaimSource source, const char *name);
/* The source's word on a quantity, in its unit. */
double claimed_value(const Ledger *ledger, ClaimSource source, const Quantity *quantity);
/* What the bus width and the memory clock allow. */
double dram_peak_gbps(const Ledger *ledger, ClaimSource source);
/* NVML if it gives both of those, since a false driver leaves it alone. */
ClaimSource dram_peak_source(const Ledger *ledger);
/* NVML's latest readings under load on this card, or NULL. */
json_t *ledger_sensors(const Ledger *ledger);

#endif
