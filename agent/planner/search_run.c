/* Asks search_next for an experiment, runs it through the loop, and asks again. During a long
 * search it also checks for other processes on the GPU from time to time. */
#include "agent/planner/search_run.h"

#include "agent/planner/contention_check.h"

static void note_formula_errors(Loop *loop, SearchRequest request, const StringList *errors) {
    for (size_t i = 0; i < errors->count; i++)
        loop_note_once(loop, "formula_ignored",
                       "The method %s of %s runs without one of its formulas, which cannot be "
                       "evaluated: %s.",
                       request.method->probe, request.quantity->id, errors->items[i]);
}

/* Returns false if no experiment was run. The probe is looked up each time, because a person in
 * step mode may have recorded a new revision of it. */
static bool run_next_experiment(Loop *loop, SearchRequest request) {
    if (!loop_check_method(loop, request.quantity, request.method))
        return false;
    const Probe *probe = loop_probe(loop, request.method->probe);
    if (!probe)
        return false;
    SearchStep step = search_next(&loop->ledger, request, probe);
    const Observation *observation = NULL;
    if (!step.is_finished) {
        note_formula_errors(loop, request, &step.formula_errors);
        observation = loop_run(loop, &step.action);
    }
    search_step_free(&step);
    return observation != NULL;
}

void search_run(Loop *loop, SearchRequest request) {
    do {
        contention_check_if_due(loop, request.quantity);
    } while (run_next_experiment(loop, request));
}
