/* What a trial shows without any counter. docs/profiling.md has the fields. */
#ifndef SONDE_TIMING_H
#define SONDE_TIMING_H

#include "agent/diagnose/kernel_groups.h"
#include "agent/profile/build.h"
#include "agent/profile/launch_config.h"

/* A new object, from the worker's account of one contender and the driver's claims. */
json_t *timing_of(const Build *build, const Setup *setup, json_t *account, json_t *claims,
                  const Ceilings *ceilings);
/* Adds to its summary where ncu saw another time, on which the findings rest. */
void timing_compare(json_t *timing, double profiled_ns);
/* So that the rules and the judge can use it. */
bool study_of_timing(KernelGroups *study, const Ruleset *ruleset, json_t *timing, json_t *claims,
                     Error *error);
/* A new object that says whether the new kernel is right, and what it gains. */
json_t *weigh_change(const KernelTrial *trial, json_t *buffers, json_t *old_timing,
                     json_t *new_timing);

#endif
