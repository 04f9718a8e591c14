/* The coarse verdict on a launch: whether it keeps the memory system busy, or the SMs, or neither.
 */
#ifndef SONDE_CATEGORY_H
#define SONDE_CATEGORY_H

typedef enum {
    CATEGORY_MEMORY,
    CATEGORY_COMPUTE,
    CATEGORY_UNDERUTILIZED,
    CATEGORY_UNKNOWN,
} Category;
/* The name of CATEGORY_UNKNOWN is NULL, which also ends the list. */
extern const char *const CATEGORY_NAMES[];

/* Takes ncu's two "speed of light" throughputs, each a percentage of its peak, or NaN. */
Category category_of(double compute_sol_pct, double memory_sol_pct);

#endif
