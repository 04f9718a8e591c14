/* What a search is given when it chooses an experiment, and the helpers that all searches use. A
 * search is a function that completes `action`, and returns false if no experiment is left to run.
 * Only the search files include this header. */
#ifndef SONDE_SEARCH_STATE_H
#define SONDE_SEARCH_STATE_H

#include "agent/ledger/ledger.h"

typedef struct {
    const Ledger *ledger;
    const Quantity *quantity;
    const Method *method;
    const Probe *probe;
    Observations history;   /* every experiment of this search so far */
    Observations completed; /* those that need not be run again, because the GPU gave an answer */
    Estimate estimate;      /* what the history gives so far */
    double other_value;     /* another method's stable value of the quantity, or NaN */
    double witnessed_bytes; /* where the quantity's witness has found the step, or NaN */
    Action *action;         /* the next experiment, which already has the method's parameters */
} SearchState;

/* Makes the action a sweep over the parameter, and adds one value unless the sweep is full. */
void search_sweep_add(SearchState *search, const Parameter *parameter, double value);
/* Adds a sentence to the action's hypothesis, to say why this experiment was chosen. */
void search_explain(SearchState *search, const char *why);
/* Returns whether the estimate is still missing or noisy, rather than stable or refused. */
bool search_is_undecided(const SearchState *search);
/* Returns whether more repeats could make the estimate stable. They cannot if it rests on a point
 * in which another process disturbed every repeat. */
bool search_may_gain_by_repeating(const SearchState *search);
/* Evaluates a parameter's "min" or "max". Returns `fallback` if the parameter has no such bound, or
 * if the bound names something other than a measured quantity. */
double search_bound(const SearchState *search, Formula bound, double fallback);

/* Returns the footprint that one unit of the size parameter gives, which is 1 where the parameter
 * counts bytes. It is also 1 if the probe cannot be rendered; running it then reports why. */
double search_bytes_per_size(const SearchState *search);

#endif
