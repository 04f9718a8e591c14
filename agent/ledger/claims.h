/* Looks up the values that the driver, NVML and ncu report about the GPU. The code calls such a
 * value a claim, because it may be false. It is shown beside a measurement or checked against one,
 * but no measured value ever depends on it. */
#ifndef SONDE_CLAIMS_H
#define SONDE_CLAIMS_H

#include "agent/common/chips.h"
#include "agent/ledger/ledger.h"

/* The sources below this value, the driver and NVML, are the ones that every run asks. */
#define SOURCE_COUNT SOURCE_NCU

/* Returns the known facts about the GPU's architecture, or NULL if it is unknown. The architecture
 * is that of the machine code which the GPU ran, so a false device attribute cannot change it. */
const Chip *ledger_chip(const Ledger *ledger);
/* Whether the device is a MIG slice. A slice has only part of the GPU's SMs and memory, but NVML
 * describes the whole GPU. */
bool is_mig_slice(const Ledger *ledger);
/* Whether this process may have only part of the GPU, as a MIG slice or as an MPS client. */
bool has_part_of_gpu(const Ledger *ledger);

/* Returns the source's name in a form that can start a sentence, such as "The driver". */
const char *source_title(ClaimSource source);
/* Returns the names of the ncu metrics that claimed_number reads. The caller releases the array. */
json_t *ncu_claim_metrics(void);
/* Returns an object of all that the source reported, or NULL. It is always NULL for ncu. */
json_t *claims_of(const Ledger *ledger, ClaimSource source);
/* These two return NULL and NaN if the source does not report a value of that name. */
const char *claimed_text(const Ledger *ledger, ClaimSource source, const char *name);
double claimed_number(const Ledger *ledger, ClaimSource source, const char *name);
/* Returns what the source reports for a measured quantity, in the quantity's unit, or NaN. */
double claimed_value(const Ledger *ledger, ClaimSource source, const Quantity *quantity);
/* Returns the theoretical DRAM bandwidth by the source's bus width and memory clock, or NaN. */
double dram_peak_gbps(const Ledger *ledger, ClaimSource source);
/* Returns the source to prefer for the theoretical DRAM bandwidth. That is NVML where it applies,
 * because a library that falsifies the driver's attributes does not affect NVML. */
ClaimSource dram_peak_source(const Ledger *ledger);
/* Returns NVML's latest sensor readings that were taken under load on this GPU, or NULL. */
json_t *ledger_sensors(const Ledger *ledger);

#endif
