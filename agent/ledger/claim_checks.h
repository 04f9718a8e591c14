/* Whether a claim fits what was measured, and what NVML says. What is not known counts in its
 * favour. */
#ifndef SONDE_CLAIM_CHECKS_H
#define SONDE_CLAIM_CHECKS_H

#include "agent/ledger/claims.h"

/* Clocks and rates this close count as one. */
extern const double CLAIM_TOLERANCE;
/* Chips that boost run up to this far over their rating. */
extern const double MOST_BOOST;
/* A stream gets at least this share of the pins, even with ECC, unless too few SMs pull it. */
extern const double USUAL_EFFICIENCY;

bool may_boost(const Ledger *ledger);
/* NaN without NVML, or if the measured clock is higher. */
double nvml_max_mhz(const Ledger *ledger);
bool rated_clock_is_credible(const Ledger *ledger, double mhz);

/* The fastest DRAM stream that is at least measured, or NULL. */
const Conclusion *best_dram_bandwidth(const Ledger *ledger);
bool dram_peak_is_credible(const Ledger *ledger, ClaimSource source);
/* Whether the stream also comes near them, as on a card that nothing holds back. */
bool dram_peak_fits_closely(const Ledger *ledger, ClaimSource source);

double most_bytes_used(const Ledger *ledger);
bool memory_size_is_credible(const Ledger *ledger, double bytes);

#endif
