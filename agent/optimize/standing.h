/* What follows from an optimization's record: which attempts lead, how near they are to the GPU's
 * roof, and whether the search should go on. */
#ifndef SONDE_STANDING_H
#define SONDE_STANDING_H

#include "agent/optimize/optimization.h"

#define SUBMIT_TOOL "submit_kernel"
#define FINISH_TOOL "finish"

/* Returns its time in the final rematch if it has had one, and else that from the search. It is
 * INFINITY for an attempt that is not right. */
double attempt_ns(const Optimization *run, const Attempt *attempt);
/* Returns the winner, or until there is one the fastest attempt so far. NULL if there is none. */
const Attempt *best_attempt(const Optimization *run);
/* Returns the attempt whose code is handed on, or NULL. That is the best one, unless a module is:
 * it is then the fastest kernel that is right, and at the end one that has had the final check. */
const Attempt *exported_attempt(const Optimization *run);
/* Returns the fastest rewrite that is right and is not `other`, or NULL. If `other` is not NULL, it
 * must also be from another line of attack: one that started from the user's kernel by itself. */
const Attempt *best_rewrite(const Optimization *run, const Attempt *other);

/* The least time that the GPU's measured roofs allow for the kernel's work. */
typedef struct {
    double ns; /* NaN if it is unknown */
    bool is_set_by_dram;
    bool counts_arithmetic; /* the arithmetic is known, and so is the roof that applies to it */
    double bytes, flops, dram_roof, fp32_roof; /* any of these may be NaN */
} WorkFloor;
WorkFloor work_floor(const Optimization *run);
/* Returns the floor as a percentage of the time, or NaN. */
double roof_share_pct(const Optimization *run, double ns);

/* Returns how many calls of the last reply have an attempt. */
size_t attempts_in_last_turn(const Optimization *run);
/* Returns why the search should end before a further turn, or SEARCH_GOES_ON. */
SearchEnd reason_to_stop(const Optimization *run);

#endif
