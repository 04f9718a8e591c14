/* The higher of the two throughputs names the category, provided that it is high enough. */
#include "agent/diagnose/category.h"

#include <math.h>
#include <stddef.h>

static const double BUSY_PCT = 60;

const char *const CATEGORY_NAMES[] = {[CATEGORY_MEMORY] = "memory",
                                      [CATEGORY_COMPUTE] = "compute",
                                      [CATEGORY_UNDERUTILIZED] = "underutilized",
                                      [CATEGORY_UNKNOWN] = NULL};

Category category_of(double compute_sol_pct, double memory_sol_pct) {
    if (isnan(compute_sol_pct) || isnan(memory_sol_pct))
        return CATEGORY_UNKNOWN;
    if (fmax(compute_sol_pct, memory_sol_pct) < BUSY_PCT)
        return CATEGORY_UNDERUTILIZED;
    return compute_sol_pct > memory_sol_pct ? CATEGORY_COMPUTE : CATEGORY_MEMORY;
}
