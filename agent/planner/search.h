/* Chooses the next experiment of a method. The choice depends only on the ledger, and nothing is
 * remembered between calls. So a search can go on from any point, as after a resume or after a
 * person has changed a parameter. search_run.h runs the experiments. */
#ifndef SONDE_SEARCH_H
#define SONDE_SEARCH_H

#include "agent/ledger/ledger.h"

typedef struct {
    const Quantity *quantity;
    const Method *method;
    Actor by;
    int attempt;                    /* as in Action */
    double expect_low, expect_high; /* the expected range; NaN lets the search work it out */
} SearchRequest;

/* What a search wants to do next. */
typedef struct {
    bool is_finished; /* the estimate is stable, or more experiments would not help */
    Action action;    /* the experiment to run, unless the search is finished */
    /* Each of the method's parameter formulas that could not be evaluated, with the cause. The
     * action is made as if the method did not have these formulas. */
    StringList formula_errors;
} SearchStep;

/* `probe` is the ledger's latest revision of the method's probe, and the method must fit it. */
SearchStep search_next(const Ledger *ledger, SearchRequest request, const Probe *probe);
void search_step_free(SearchStep *step);
/* Returns the search to use for a probe with this reducer, when no parameter is to be tuned. */
Search search_for_reducer(const Quantity *quantity, ReducerKind reducer);

#endif
