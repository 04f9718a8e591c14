/* Warns of what a check cannot see, given the buffers and what the reference does with them. */
#ifndef SONDE_BLIND_SPOTS_H
#define SONDE_BLIND_SPOTS_H

#include "agent/check/kernel_check.h"

/* The result must be that of a survey. */
void warn_of_blind_spots(const BenchmarkJob *job, const BenchmarkResult *result, Remarks *warnings);
/* Warns of each out: buffer that the reference does not fill. `sizes` is NULL for the timed ones.
 */
void warn_of_unfilled_outputs(const BenchmarkJob *job, const BenchmarkResult *result,
                              const Values *sizes, Remarks *warnings);
/* Whether the reference writes only floats, and so few that each may be a sum in which the
 * tolerance hides whole terms. */
bool may_hide_terms(const BenchmarkJob *job, const BenchmarkResult *result);

#endif
