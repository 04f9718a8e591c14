/* Tests whether a value that the driver, NVML or ncu reports can be true, by comparing it with the
 * measurements and with NVML's limits. A test passes if the data that it needs is missing. */
#ifndef SONDE_CLAIM_CHECKS_H
#define SONDE_CLAIM_CHECKS_H

#include "agent/ledger/claims.h"

/* Two clocks or rates count as equal if they differ by at most this fraction. */
extern const double CLAIM_TOLERANCE;
/* A GPU that boosts runs at up to this multiple of its rated clock. */
extern const double MOST_BOOST;
/* A bandwidth test reaches at least this fraction of the theoretical DRAM bandwidth, even with ECC,
 * provided that there are enough SMs to keep the memory busy. */
extern const double USUAL_EFFICIENCY;

/* Whether GPUs of this architecture can run above their rated clock. An unknown one may. */
bool may_boost(const Ledger *ledger);
/* Returns NVML's maximum core clock. Returns NaN without NVML, or if the measured clock is higher
 * and so shows that maximum to be wrong. */
double nvml_max_mhz(const Ledger *ledger);
/* Whether `mhz` can be the rated clock, given the measured clock and NVML's maximum. */
bool rated_clock_is_credible(const Ledger *ledger, double mhz);

/* Returns the highest DRAM bandwidth that is measured or verified, or NULL if there is none. */
const Conclusion *best_dram_bandwidth(const Ledger *ledger);
/* Whether the source's theoretical DRAM bandwidth is at least the measured bandwidth. On a MIG
 * slice, NVML's is never credible, because it describes the whole GPU. */
bool dram_peak_is_credible(const Ledger *ledger, ClaimSource source);
/* Whether the source's theoretical DRAM bandwidth is credible, and the measured bandwidth also
 * reaches USUAL_EFFICIENCY of it. This is false if either is unknown. */
bool dram_peak_fits_closely(const Ledger *ledger, ClaimSource source);

/* Returns the most device memory that any successful launch on this GPU has allocated. */
double most_bytes_used(const Ledger *ledger);
/* Whether the GPU can have this much memory, given what launches have used and NVML's total. */
bool memory_size_is_credible(const Ledger *ledger, double bytes);

#endif
