/* Two reports side by side, kernel by kernel. */
#ifndef SONDE_DIFF_H
#define SONDE_DIFF_H

#include "agent/diagnose/kernel_groups.h"

/* A new object, as diff --json prints it. With a `limit_pct` that is not NaN it has a "gate". */
json_t *diff_studies(const KernelGroups *before, const KernelGroups *after, double limit_pct);

#endif
