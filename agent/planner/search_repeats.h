/* The searches that repeat an experiment until its readings are stable. Each one completes the
 * action in the search's state, and returns false if no experiment is left to run. */
#ifndef SONDE_SEARCH_REPEATS_H
#define SONDE_SEARCH_REPEATS_H

#include "agent/planner/search_state.h"

/* Runs the method's point or sweep, and doubles the repeats while the estimate is noisy. */
bool search_repeat(SearchState *search);
/* Keeps the GPU under load until the value stops drifting, or for as long as --sustain asks. */
bool search_settle(SearchState *search);
/* Tunes the method's parameters for the highest reading, and then repeats the best point. */
bool search_maximise(SearchState *search);

#endif
