/* The searches that sweep a probe's size parameter, to find the size at which its behaviour
 * changes. Each one completes the action in the search's state, and returns false if no experiment
 * is left to run. */
#ifndef SONDE_SEARCH_SIZES_H
#define SONDE_SEARCH_SIZES_H

#include "agent/planner/search_state.h"

/* Looks for a step in the curve of latency against footprint, which marks the size of a cache. */
bool search_steps(SearchState *search);
/* Looks for a limit: the size N that launches, where the driver refuses N + 1. */
bool search_bisect(SearchState *search);

#endif
