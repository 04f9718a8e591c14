/* The searches "repeat" and "settle". They keep no state of their own: each one tells
 * how far it has got by counting its completed experiments. */
#include "agent/planner/search_repeats.h"

#include <math.h>

#include "agent/ledger/verdicts.h"

enum {
    MAX_SETTLING_EXPERIMENTS = 6, /* "settle" may run more, since a GPU takes time to warm up */
    SETTLING_REPEATS = 48,        /* in each experiment of "settle" after the first */
};

const char STILL_NOISY[] = "The readings are not stable yet, so the experiment is repeated.";

void search_sweep_over(SearchState *search, const char *name, json_t *values) {
    for (size_t i = 0; i < json_array_size(values); i++)
        search_sweep_add(search, probe_parameter(search->probe, name),
                         json_number_value(json_array_get(values, i)));
}

/* However many repeats there are, a scatter of this many tolerances never counts as stable. */
bool search_is_hopelessly_noisy(const SearchState *search) {
    enum { ENOUGH_TO_TELL = 11 };
    double tolerance = ledger_verify_context(search->ledger, search->quantity).tolerance;
    return search->estimate.repeats >= ENOUGH_TO_TELL && tolerance > 0 &&
           search->estimate.spread > 2.5 * tolerance;
}

static bool repeat_up_to(SearchState *search, size_t most_experiments) {
    const Observations *completed = &search->completed;
    const char *name;
    json_t *values;
    json_object_foreach(search->method->sweep, name, values) {
        search_sweep_over(search, name, values);
    }
    if (!completed->count)
        return true;
    search->action->repeats = 2 * completed->items[completed->count - 1]->action.repeats;
    search_explain(search, STILL_NOISY);
    return search_may_gain_by_repeating(search) && completed->count < most_experiments;
}

bool search_repeat(SearchState *search) {
    return repeat_up_to(search, MAX_NOISY_EXPERIMENTS) && !search_is_hopelessly_noisy(search);
}

/* Plans the rest of a sustained load, on the assumption that a launch lasts WINDOW_MS. A probe with
 * the parameter "windows" can run several such windows in one launch and time only the last. Even a
 * long load then needs only about SAMPLES launches, which keeps the transcript small. */
static bool sustain_load(SearchState *search, double sustain_s) {
    enum { SAMPLES = 128, LEAST_REPEATS = 16, WINDOW_MS = 10, MOST_WINDOWS = 50 };
    Action *action = search->action;
    double loaded_s = fmax(search->estimate.held_s, 0); /* fmax turns an unknown time into 0 */
    double windows = 1;
    if (probe_parameter(search->probe, "windows")) {
        windows = fmin(MOST_WINDOWS, ceil(1e3 * sustain_s / SAMPLES / WINDOW_MS));
        values_set(&action->parameters, "windows", windows);
    }
    double launches_left = ceil(1e3 * (sustain_s - loaded_s) / (windows * WINDOW_MS));
    action->repeats = (unsigned)fmin(MAX_REPEATS, fmax(LEAST_REPEATS, launches_left));
    /* Such a quantity has long launches, and the mean power of a short experiment would be rough.
     */
    if (search->quantity->sustain_s > 0)
        action->repeats = MAX_REPEATS;
    search_explain(search, search->quantity->sustain_s >= sustain_s
                               ? "The load is sustained for as long as the quantity asks."
                               : "The load is sustained for as long as --sustain asks.");
    /* If completed experiments have added no time under load, further ones will not either. */
    bool makes_progress = !search->completed.count || loaded_s > 0;
    /* A value that is still drifting at the requested time gets a little longer to settle. */
    double longest_s = 1.25 * sustain_s + 2;
    return makes_progress && search_is_undecided(search) && loaded_s < longest_s;
}

bool search_settle(SearchState *search) {
    double sustain_s = ledger_verify_context(search->ledger, search->quantity).sustain_s;
    if (sustain_s > 0)
        return sustain_load(search, sustain_s);
    if (!repeat_up_to(search, MAX_SETTLING_EXPERIMENTS))
        return false;
    /* Each experiment holds the load for about as long as all before it. */
    size_t done = search->completed.count;
    if (done && probe_parameter(search->probe, "windows")) {
        search->action->repeats = SETTLING_REPEATS;
        values_set(&search->action->parameters, "windows", ldexp(1, (int)done - 1));
    }
    return true;
}
