/* The general searches. Each picks its next experiment from the observations so far and from
 * nothing else, so it can be taken up anywhere: after a person's change, or in a resumed run. */
#ifndef SONDE_SEARCH_H
#define SONDE_SEARCH_H

#include "agent/loop/loop.h"

/* The planner's attempts at a method, each of which replaces the one before. */
enum { ATTEMPT_FIRST = 1, ATTEMPT_RETRY, ATTEMPT_INVESTIGATION };

typedef struct {
    const Quantity *quantity;
    const Method *method;
    Actor by;
    int attempt;
    double expect_low, expect_high; /* NaN to have them worked out */
} SearchRequest;

/* The search that a reducer calls for, where there is nothing to tune. */
Search search_natural(const Quantity *quantity, ReducerKind reducer);
/* Runs the method's experiments until its estimate is steady, or more would not help. */
void search_run(Loop *loop, SearchRequest request);

#endif
