/* Decides whether a dispute over one quantity reaches another that was measured with its help. */
#ifndef SONDE_DOUBT_H
#define SONDE_DOUBT_H

#include "agent/analysis/check_estimate.h"

/* Returns the id of a disputed quantity that the estimate depends on, or NULL if there is none. */
const char *disputed_input_of(VerifyContext context, const Estimate *estimate);
/* Summarises the estimate of a quantity's witness. */
Witness witness_from(const Quantity *quantity, const Estimate *estimate);
/* Returns the least and the most that a cache's size can be, in the quantity's unit. Both are NaN
 * for a quantity that has no witness, or if no curve shows a plateau. */
Bounds bounds_from(VerifyContext context, const Estimate *estimates, size_t count);

#endif
