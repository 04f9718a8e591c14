/* The search that tunes a probe's parameters for the highest reading. */
#ifndef SONDE_SEARCH_MAXIMISE_H
#define SONDE_SEARCH_MAXIMISE_H

#include "agent/planner/search_state.h"

bool search_maximise(SearchState *search);

#endif
