/* Lets quantities that are read from one curve of latency, such as the penalties for 2 to 32 ways
 * of bank conflict, share its points. */
#ifndef SONDE_SHARED_POINTS_H
#define SONDE_SHARED_POINTS_H

#include "agent/ledger/ledger.h"

typedef struct {
    const Point *point; /* NULL if there is none */
    int observation;    /* the id of the observation that has it */
} SharedPoint;

/* Finds a point with these parameters that another quantity has just measured, and that the pending
 * observation may use in place of its own. */
SharedPoint find_shared_point(const Ledger *ledger, const Observation *pending,
                              const Values *parameters);

#endif
