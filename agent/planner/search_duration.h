/* Sizes a bandwidth test by time, for a quantity that has the key "launch_ms". A fixed size would
 * be needlessly large on a slow GPU, and some drivers grant more memory than the GPU has. */
#ifndef SONDE_SEARCH_DURATION_H
#define SONDE_SEARCH_DURATION_H

#include "agent/planner/search_state.h"

/* Makes the action a pilot, and returns true, if the search needs one and has had none. */
bool duration_plan_pilot(SearchState *search);
/* Whether the observation was so much slower than the pilot that its buffers cannot all have been
 * in the GPU's own memory. */
bool duration_was_spilled(const SearchState *search, const Observation *observation);
/* Sets the action's size, if the search's last experiment was its pilot or was spilled. */
void duration_choose_size(SearchState *search);

#endif
