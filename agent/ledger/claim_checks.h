/* Whether a claim fits what was measured, and what NVML says. What is not known counts in its
 * favour. */
#ifndef SONDE_CLAIM_CHECKS_H
#define SONDE_CLAIM_CHECKS_H

#include "agent/ledger/claims.h"

/* Clocks and rates this close count as one. */
extern const double SAME;
/* Chips that boost run up to this far over their rating. */
extern const double MOST_BOOST;
/* A stream gets at least this share of the pins, even with ECC, unless too few SMs pull it. */
extern const double USUAL_EFFICIENCY;

bool may_boost(const Ledger *ledger);
/* NaN without NVML, or if the measured clock is higher. */
double nvml_max_mhz(const Ledger *ledger);
bool rating_is_credible(const Ledger *ledger, double mhz);

/* The fastest DRAM stream that is at least measured, or NULL. */
const Conclusion *best_stream(const Ledger *ledger);
bool pins_are_credible(const Ledger *ledger, Source source);
/* Whether the stream also comes near them, as on a card that nothing holds back. */
bool pins_fit_closely(const Ledger *ledger, Source source);

double most_bytes_used(const Ledger *ledger);
bool memory_size_is_credible(const Ledger *ledger, double bytes);

#endif
