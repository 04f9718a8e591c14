/* Small questions about a search's estimate, and small changes to its next action. */
#include "agent/planner/search_state.h"

#include <math.h>

#include "agent/catalogue/render.h"

void search_sweep_add(SearchState *search, const Parameter *parameter, double value) {
    Action *action = search->action;
    action->swept = parameter;
    values_remove(&action->parameters, parameter->name);
    if (action->sweep_count < MAX_SWEEP)
        action->sweep[action->sweep_count++] = value;
}

void search_explain(SearchState *search, const char *why) {
    text_add(&search->action->hypothesis, " %s", why);
}

bool search_is_undecided(const SearchState *search) {
    return search->estimate.state == ESTIMATE_NONE || search->estimate.state == ESTIMATE_NOISY;
}

bool search_may_gain_by_repeating(const SearchState *search) {
    const Point *point = search->estimate.from;
    bool is_disturbed = point && point->disturbed;
    return search_is_undecided(search) && !is_disturbed;
}

double search_bound(const SearchState *search, Formula bound, double fallback) {
    double value = formula_value(bound, &search->ledger->known, fallback, &(Error){0});
    return isnan(value) ? fallback : value;
}

double search_bytes_per_size(const SearchState *search) {
    Values scope = {0};
    Error error = {0};
    render_parameters(search->probe, &search->ledger->known, &search->action->parameters, &scope,
                      &error);
    double size = values_get(&scope, search->probe->size_parameter->name);
    Values inputs = probe_inputs(search->probe, &search->ledger->known);
    values_merge(&scope, &inputs);
    values_free(&inputs);
    double bytes = formula_value(search->probe->footprint, &scope, NAN, &error);
    values_free(&scope);
    return bytes > 0 && size > 0 ? bytes / size : 1;
}
