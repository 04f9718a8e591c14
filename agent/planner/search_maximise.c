/* One pass of coordinate ascent sweeps each tuned parameter in turn, with the others as at the best
 * point so far. The best point is then repeated until it is stable. That also shows the noise. If
 * the noise could have chosen the wrong point, another pass follows with more repeats. Otherwise,
 * a point whose sweep beat the repeated result is repeated too. */
#include "agent/planner/search_maximise.h"

#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/ledger/verdicts.h"
#include "agent/planner/search_repeats.h"

enum {
    TUNING_REPEATS = 2, /* for each value of a parameter, in the first pass */
    MAX_PASSES = 3,
};
/* The share of the tolerance by which a point must beat the estimate to be repeated too. */
static const double RUNNER_UP_LEAD = 0.1;

/* How far the search has got, by its completed experiments. Those that were copied from another GPU
 * are not counted: they give a starting point, but the parameters are tuned again for this GPU. */
typedef struct {
    size_t sweeps;
    size_t since_sweep;     /* the experiments after the last sweep */
    unsigned sweep_repeats; /* of the last sweep */
} Progress;

static Progress progress_of(const SearchState *search) {
    Progress progress = {.sweep_repeats = TUNING_REPEATS};
    for (size_t i = 0; i < search->completed.count; i++) {
        const Action *action = &search->completed.items[i]->action;
        if (action->again)
            continue;
        /* A person in step mode can turn a sweep into one point, which must not stall the pass. */
        if (action->swept || progress.sweeps < json_object_size(search->method->tune))
            progress = (Progress){.sweeps = progress.sweeps + 1, .sweep_repeats = action->repeats};
        else
            progress.since_sweep++;
    }
    return progress;
}

/* This is the median, or the higher of the two middle readings, because a disturbance can only slow
 * a repeat down. Returns 0 for a point that does not count. */
static double typical_reading(const Probe *probe, const Point *point) {
    if (!point_is_sound(point) || point->control)
        return 0;
    Series readings = {0};
    for (size_t run = 0; run < point->result.run_count; run++)
        series_add(&readings, sample_reading(probe, point, run));
    double last = (double)readings.count - 1;
    double typical = series_quantile(readings, last > 0 ? ceil(last / 2) / last : 0);
    series_free(&readings);
    return typical;
}

static bool is_in_last_experiments(const SearchState *search, size_t count, const Point *point) {
    for (size_t i = search->completed.count - count; i < search->completed.count; i++) {
        const Observation *recent = search->completed.items[i];
        if (recent->point_count && values_equal(&recent->points->parameters, &point->parameters))
            return true;
    }
    return false;
}

/* Returns the point with the highest reading, or NULL. Points with fewer than half of `repeats` are
 * left out, since they may have won by luck. So are the configurations that the last `excluded`
 * experiments repeated. */
static const Point *best_point(const SearchState *search, unsigned repeats, size_t excluded) {
    const Point *best = NULL;
    double highest = 0;
    for (size_t i = 0; i < search->completed.count; i++) {
        const Observation *observation = search->completed.items[i];
        if (2 * observation->action.repeats < repeats)
            continue;
        for (size_t j = 0; j < observation->point_count; j++) {
            const Point *point = &observation->points[j];
            double reading = typical_reading(search->probe, point);
            if (reading > highest && !is_in_last_experiments(search, excluded, point)) {
                highest = reading;
                best = point;
            }
        }
    }
    return best;
}

static void tune_parameter(SearchState *search, size_t index, unsigned repeats) {
    size_t position = 0;
    const char *name;
    json_t *values;
    json_object_foreach(search->method->tune, name, values) {
        if (position++ != index)
            continue;
        search_sweep_over(search, name, values);
        search->action->repeats = repeats;
        text_add(&search->action->hypothesis, " This sweep looks for the best value of %s.", name);
    }
}

/* With this many repeats, two points that differ by two thirds of the tolerance are three standard
 * errors apart. */
static unsigned repeats_to_tell_apart(const SearchState *search) {
    double tolerance = ledger_verify_context(search->ledger, search->quantity).tolerance;
    if (tolerance == 0 || search->quantity->best_repeats)
        return TUNING_REPEATS;
    double ratio = 8 * search->estimate.deviation / tolerance;
    return (unsigned)fmin(MAX_REPEATS, fmax(TUNING_REPEATS, ceil(ratio * ratio)));
}

/* A point that won its sweep by luck reads lower when it is repeated. */
static bool repeat_runner_up(SearchState *search, Progress progress) {
    if (progress.since_sweep >= MAX_NOISY_EXPERIMENTS || search->quantity->best_repeats)
        return false;
    const Point *runner_up = best_point(search, progress.sweep_repeats, progress.since_sweep);
    double tolerance = ledger_verify_context(search->ledger, search->quantity).tolerance;
    double to_beat =
        search->estimate.value * search->quantity->unit->scale * (1 + RUNNER_UP_LEAD * tolerance);
    if (!runner_up || typical_reading(search->probe, runner_up) <= to_beat)
        return false;
    values_merge(&search->action->parameters, &runner_up->parameters);
    search_explain(search, "Another launch configuration read higher in its sweep than the best "
                           "one does now, so it is repeated too.");
    return true;
}

bool search_maximise(SearchState *search) {
    if (search->estimate.state == ESTIMATE_REFUSED)
        return false;
    Progress progress = progress_of(search);
    size_t tuned_count = json_object_size(search->method->tune);
    const Point *best = best_point(search, progress.sweep_repeats, 0);
    if (best)
        values_merge(&search->action->parameters, &best->parameters);
    if (tuned_count && (!progress.sweeps || progress.sweeps % tuned_count)) {
        unsigned repeats = progress.sweeps < tuned_count ? TUNING_REPEATS : progress.sweep_repeats;
        tune_parameter(search, progress.sweeps % tuned_count, repeats);
        return true;
    }
    if (!progress.since_sweep) {
        search_explain(search, "The best launch configuration is repeated.");
        return true;
    }
    if (search->estimate.from)
        values_merge(&search->action->parameters, &search->estimate.from->parameters);
    if (search->estimate.state == ESTIMATE_STABLE) {
        unsigned needed = repeats_to_tell_apart(search);
        if (progress.sweeps >= MAX_PASSES * tuned_count || 2 * needed <= 3 * progress.sweep_repeats)
            return repeat_runner_up(search, progress);
        search_explain(search,
                       "Noise may have chosen the launch configuration, so it is tuned again.");
        tune_parameter(search, 0, needed);
        return true;
    }
    search->action->repeats <<= progress.since_sweep;
    search_explain(search, STILL_NOISY);
    return search_may_gain_by_repeating(search) && !search_is_hopelessly_noisy(search) &&
           progress.since_sweep < MAX_NOISY_EXPERIMENTS;
}
