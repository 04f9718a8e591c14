/* The searches that repeat one experiment, until its estimate is stable or its load has settled. */
#ifndef SONDE_SEARCH_REPEATS_H
#define SONDE_SEARCH_REPEATS_H

#include "agent/planner/search_state.h"

/* A search gives up if so many experiments still give a noisy estimate. */
enum { MAX_NOISY_EXPERIMENTS = 4 };
/* The sentence that explains a further repeat. */
extern const char STILL_NOISY[];

/* Runs the method's point or sweep, and doubles the repeats while the estimate is noisy. */
bool search_repeat(SearchState *search);
/* Keeps the GPU under load until the value stops drifting, or for as long as --sustain asks. */
bool search_settle(SearchState *search);
/* Makes the action a sweep over the parameter, with the numbers of this JSON array. */
void search_sweep_over(SearchState *search, const char *name, json_t *values);
/* Whether the repeats scatter so widely that no number of them would make the estimate stable. */
bool search_is_hopelessly_noisy(const SearchState *search);

#endif
