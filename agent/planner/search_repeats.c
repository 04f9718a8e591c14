/* The searches "repeat", "settle" and "maximise". They keep no state of their own: each one tells
 * how far it has got by counting its completed experiments. */
#include "agent/planner/search_repeats.h"

#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/ledger/verdicts.h"

enum {
    MAX_NOISY_EXPERIMENTS = 3,    /* a search gives up if so many still give a noisy estimate */
    MAX_SETTLING_EXPERIMENTS = 8, /* "settle" may run more, since a GPU takes time to warm up */
    TUNING_REPEATS = 2,           /* for each value of a parameter that is being tuned */
};

static const char STILL_NOISY[] = "The readings are not stable yet, so the experiment is repeated.";

static void sweep_over(SearchState *search, const char *name, json_t *values) {
    for (size_t i = 0; i < json_array_size(values); i++)
        search_sweep_add(search, probe_parameter(search->probe, name),
                         json_number_value(json_array_get(values, i)));
}

static bool repeat_up_to(SearchState *search, size_t most_experiments) {
    const Observations *completed = &search->completed;
    const char *name;
    json_t *values;
    json_object_foreach(search->method->sweep, name, values) {
        sweep_over(search, name, values);
    }
    if (!completed->count)
        return true;
    search->action->repeats = 2 * completed->items[completed->count - 1]->action.repeats;
    search_explain(search, STILL_NOISY);
    return search_may_gain_by_repeating(search) && completed->count < most_experiments;
}

bool search_repeat(SearchState *search) { return repeat_up_to(search, MAX_NOISY_EXPERIMENTS); }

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
    search_explain(search, "The load is sustained for as long as --sustain asks.");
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
    return repeat_up_to(search, MAX_SETTLING_EXPERIMENTS);
}

/* Points are ranked by their highest reading rather than their median, because a disturbance can
 * only slow a repeat down. Returns 0 for a point that does not count. */
static double highest_reading(const Probe *probe, const Point *point) {
    double highest = 0;
    if (!point_is_sound(point) || point->control)
        return 0;
    for (size_t run = 0; run < point->result.run_count; run++)
        highest = fmax(highest, sample_reading(probe, point, run));
    return highest;
}

static void start_from_best_point(SearchState *search) {
    double best = 0;
    for (size_t i = 0; i < search->completed.count; i++) {
        const Observation *observation = search->completed.items[i];
        for (size_t j = 0; j < observation->point_count; j++) {
            double reading = highest_reading(search->probe, &observation->points[j]);
            if (reading > best) {
                best = reading;
                values_merge(&search->action->parameters, &observation->points[j].parameters);
            }
        }
    }
}

/* Experiments that were copied from another GPU are not counted. They give a starting point, but
 * the parameters are tuned again for this GPU. */
static size_t count_own_experiments(const SearchState *search) {
    size_t count = 0;
    for (size_t i = 0; i < search->completed.count; i++)
        if (!search->completed.items[i]->action.again)
            count++;
    return count;
}

static void tune_parameter(SearchState *search, size_t index) {
    size_t position = 0;
    const char *name;
    json_t *values;
    json_object_foreach(search->method->tune, name, values) {
        if (position++ != index)
            continue;
        sweep_over(search, name, values);
        search->action->repeats = TUNING_REPEATS;
        text_add(&search->action->hypothesis, " This sweep looks for the best value of %s.", name);
    }
}

/* This is one pass of coordinate ascent. Experiment N sweeps the Nth tuned parameter, with the
 * others as at the best point so far. The best point is then run with the method's full repeats. */
bool search_maximise(SearchState *search) {
    if (search->estimate.state == ESTIMATE_REFUSED)
        return false;
    size_t done = count_own_experiments(search);
    size_t tuned_count = json_object_size(search->method->tune);
    start_from_best_point(search);
    if (done < tuned_count) {
        tune_parameter(search, done);
        return true;
    }
    if (done == tuned_count) {
        search_explain(search, "The best launch configuration is repeated.");
        return true;
    }
    if (search->estimate.from)
        values_merge(&search->action->parameters, &search->estimate.from->parameters);
    search->action->repeats *= 2;
    search_explain(search, STILL_NOISY);
    return search_may_gain_by_repeating(search) && done < tuned_count + MAX_NOISY_EXPERIMENTS;
}
