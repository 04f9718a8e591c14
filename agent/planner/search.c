#include "agent/planner/search.h"

#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/catalogue/render.h"
#include "agent/planner/contention_check.h"
#include "runtime/base/memory.h"

enum {
    MAX_FAILURES = 2,    /* one fault may be chance */
    MAX_REPETITIONS = 3, /* of an experiment whose estimate stays unsteady */
    MAX_HOLDS = 8,
    MAX_REFINEMENTS = 10,
    MAX_OBSERVATIONS = 40,
    TUNING_REPEATS = 2,
    WARY_EXTRA_REPEATS = 3, /* for those that a neighbour will spoil */
    MAX_REFITS = 4,
    POINTS_PER_GAP = 3,
    BISECTION_PARTS = 8,
};

typedef struct {
    const Ledger *ledger;
    Pursuit pursuit;
    const Probe *probe;
    Observations trail, fruitful; /* the latter have a launch that ran or was refused */
    Estimate estimate;
    double rival; /* another method's steady value, or NaN */
    Action *action;
} Progress;

static void sweep_add(Action *action, const Parameter *parameter, double value) {
    action->swept = parameter;
    values_remove(&action->parameters, parameter->name);
    if (action->sweep_count < MAX_SWEEP)
        action->sweep[action->sweep_count++] = value;
}

static void sweep_list(Action *action, const char *name, json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++)
        sweep_add(action, probe_parameter(action->probe, name),
                  json_number_value(json_array_get(list, i)));
}

static void explain(Progress *progress, const char *why) {
    text_add(&progress->action->hypothesis, " %s", why);
}

static bool is_open(const Progress *progress) {
    return progress->estimate.state == ESTIMATE_NONE ||
           progress->estimate.state == ESTIMATE_UNSTEADY;
}

/* Whether more of the same could make it steady. */
static bool wants_repeating(const Progress *progress) {
    return is_open(progress) && !(progress->estimate.from && progress->estimate.from->spoiled);
}

static bool next_repeat(Progress *progress) {
    Action *action = progress->action;
    const char *name;
    json_t *list;
    json_object_foreach(progress->pursuit.method->sweep, name, list) {
        sweep_list(action, name, list);
    }
    if (!progress->fruitful.count)
        return true;
    action->repeats = progress->fruitful.items[progress->fruitful.count - 1]->action.repeats * 2;
    explain(progress, "It is not steady yet, so it is repeated.");
    return wants_repeating(progress) &&
           progress->fruitful.count <
               (progress->pursuit.method->search == SEARCH_SETTLE ? MAX_HOLDS : MAX_REPETITIONS);
}

/* A hold that the user asked for. Where the probe can run several windows a launch and time the
 * last, a long hold needs few samples. */
static bool next_sustain(Progress *progress, double sustain_s) {
    enum { SAMPLES = 128, LEAST_REPEATS = 16, WINDOW_MS = 10, MOST_WINDOWS = 50 };
    Action *action = progress->action;
    double held_s = fmax(progress->estimate.held_s, 0), windows = 1;
    if (probe_parameter(progress->probe, "windows")) {
        windows = fmin(MOST_WINDOWS, ceil(1e3 * sustain_s / SAMPLES / WINDOW_MS));
        values_set(&action->parameters, "windows", windows);
    }
    double wanted = ceil(1e3 * (sustain_s - held_s) / (windows * WINDOW_MS));
    action->repeats = (unsigned)fmin(MAX_REPEATS, fmax(LEAST_REPEATS, wanted));
    explain(progress, "The load is held for as long as the user asked.");
    bool gains = !progress->fruitful.count || held_s > 0;
    return gains && is_open(progress) && held_s < 1.25 * sustain_s + 2;
}

static bool next_settle(Progress *progress) {
    double sustain_s = ledger_grounds(progress->ledger, progress->pursuit.quantity).sustain_s;
    return sustain_s > 0 ? next_sustain(progress, sustain_s) : next_repeat(progress);
}

/* By its quickest repeat: a disturbance only ever slows one. */
static void start_from_best_shape(Progress *progress) {
    double best = 0;
    for (size_t i = 0; i < progress->fruitful.count; i++) {
        const Observation *observation = progress->fruitful.items[i];
        for (const Point *point = observation->points;
             point < observation->points + observation->point_count; point++) {
            for (size_t run = 0;
                 point_is_sound(point) && !point->control && run < point->result.run_count; run++) {
                if (sample_reading(progress->probe, point, run) > best) {
                    best = sample_reading(progress->probe, point, run);
                    values_merge(&progress->action->parameters, &point->parameters);
                }
            }
        }
    }
}

/* Coordinate ascent: one parameter at a time from the best shape so far, which is then repeated. */
static bool next_maximise(Progress *progress) {
    Action *action = progress->action;
    json_t *tune = progress->pursuit.method->tune, *list;
    size_t done = 0, axis = 0;
    for (size_t i = 0; i < progress->fruitful.count; i++)
        done += !progress->fruitful.items[i]
                     ->action.again; /* another card's shapes only give a start */
    const char *name;
    if (progress->estimate.state == ESTIMATE_REFUSED)
        return false;
    start_from_best_shape(progress);
    json_object_foreach(tune, name, list) {
        if (axis++ == done) {
            sweep_list(action, name, list);
            action->repeats = TUNING_REPEATS;
            text_add(&action->hypothesis, " This looks for the best %s.", name);
            return true;
        }
    }
    if (done == axis) {
        explain(progress, "The best shape is repeated.");
        return true;
    }
    if (progress->estimate.from)
        values_merge(&action->parameters, &progress->estimate.from->parameters);
    action->repeats *= 2;
    explain(progress, "It is not steady yet, so it is repeated.");
    return wants_repeating(progress) && done < axis + MAX_REPETITIONS;
}

static bool was_tried(const Progress *progress, const Parameter *parameter, double value) {
    for (size_t i = 0; i < progress->trail.count; i++) {
        const Observation *observation = progress->trail.items[i];
        for (const Point *point = observation->points;
             point < observation->points + observation->point_count; point++)
            if (!point->control && point->result.outcome < OUTCOME_FAULT &&
                point_fact(point, parameter->name) == value)
                return true;
    }
    for (size_t i = 0; i < progress->action->sweep_count; i++)
        if (progress->action->sweep[i] == value)
            return true;
    return false;
}

static double size_bound(const Progress *progress, Formula bound, double fallback) {
    double value = formula_value(bound, &progress->ledger->known, fallback, &(Error){0});
    return isnan(value) ? fallback : value;
}

/* Adds a size to the sweep if it is new and in range. */
static void offer_size(Progress *progress, double wanted) {
    const Parameter *size = progress->probe->size_parameter;
    double value = parameter_round(size, wanted);
    if (value >= size_bound(progress, size->min, 1) &&
        value <= size_bound(progress, size->max, 0x1p34) && !was_tried(progress, size, value))
        sweep_add(progress->action, size, value);
}

/* The footprint that one unit of the size parameter gives: 1 where it counts bytes. */
static double bytes_per_size(const Progress *progress) {
    Values scope = {0};
    Error error = {0};
    render_parameters(progress->probe, &progress->ledger->known, &progress->action->parameters,
                      &scope, &error);
    double size = values_get(&scope, progress->probe->size_parameter->name);
    values_merge(&scope, &progress->ledger->known);
    double bytes = formula_value(progress->probe->footprint, &scope, NAN, &error);
    values_free(&scope);
    return bytes > 0 && size > 0 ? bytes / size : 1;
}

static void fill_gaps(Progress *progress, const Curve *curve) {
    for (size_t i = 0; i < curve->gap_count; i++) {
        const CurvePoint *below = &curve->points[curve->gaps[i]], *above = below + 1;
        for (int part = 1; part <= POINTS_PER_GAP; part++)
            offer_size(progress, below->setting * pow(above->setting / below->setting,
                                                      part / (POINTS_PER_GAP + 1.0)));
    }
}

static void repeat_step(Progress *progress, const Curve *curve) {
    for (size_t i = 0; i < curve->point_count; i++)
        if (relative_gap(curve->points[i].bytes, curve->step_bytes) < 0.05)
            sweep_add(progress->action, progress->probe->size_parameter, curve->points[i].setting);
    progress->action->repeats *= 2;
}

static bool next_steps(Progress *progress) {
    const Curve *curve = &progress->estimate.curve;
    if (!wants_repeating(progress) || progress->fruitful.count >= MAX_REFINEMENTS)
        return false;
    const Quantity *quantity = progress->pursuit.quantity;
    double unit = bytes_per_size(progress);
    for (int doublings = 0; ldexp(quantity->smallest_bytes, doublings) <= quantity->largest_bytes;
         doublings++)
        offer_size(progress, ldexp(quantity->smallest_bytes, doublings) / unit);
    if (progress->action->sweep_count || !curve->point_count) {
        explain(progress, "Doubling the size shows where to look.");
    } else if (curve->state == CURVE_FLAT) {
        fill_gaps(progress, curve);
        offer_size(progress, 2 * curve->points[curve->point_count - 1].setting);
        explain(progress,
                "No step has a plateau on each side yet, so this looks closer and further.");
    } else if (curve->state == CURVE_COARSE) {
        fill_gaps(progress, curve);
        explain(progress, "These sizes lie in the step.");
    } else if (curve->state == CURVE_SHORT) {
        offer_size(progress, 1.02 * CURVE_REACH * curve->step_bytes / unit);
        explain(progress, "This size would show a later step.");
    } else {
        repeat_step(progress, curve);
        explain(progress, "The sizes at the step are not steady yet, so they are repeated.");
    }
    return progress->action->sweep_count > 0;
}

static bool next_bisect(Progress *progress) {
    double launched = progress->estimate.largest_launched,
           refused = progress->estimate.smallest_refused;
    if (!is_open(progress))
        return false;
    if (!progress->fruitful.count && !isnan(progress->rival)) {
        double size =
            progress->rival * progress->pursuit.quantity->unit->scale / bytes_per_size(progress);
        offer_size(progress, size);
        offer_size(progress, size + 1);
        explain(progress, "The other method's limit is tried first.");
    }
    if (!progress->action->sweep_count && (isnan(launched) || isnan(refused))) {
        for (int power = 0; power < 31; power++)
            offer_size(progress, ldexp(1, power));
        explain(progress, "Doubling the size brackets the limit.");
    } else if (!progress->action->sweep_count) {
        offer_size(progress, launched + 1); /* limits are often round, and then this ends it */
        for (int part = 1; part < BISECTION_PARTS; part++)
            offer_size(progress, launched + (refused - launched) * part / BISECTION_PARTS);
        explain(progress, "These sizes divide the bracket.");
    }
    return progress->action->sweep_count > 0;
}

/* Sorts the trail, and tells whether the method is worth going on with. What went wrong before a
 * resume may have been mended since. */
static bool review_trail(Progress *progress) {
    size_t failures = 0, refits = 0;
    for (size_t i = 0; i < progress->trail.count; i++) {
        const Observation *observation = progress->trail.items[i];
        bool recent = observation->sitting == progress->ledger->sitting;
        if (observation_has(observation, OUTCOME_SKIPPED) ||
            (recent &&
             (observation->rejection || observation_has(observation, OUTCOME_COMPILE_ERROR))))
            return false;
        if (observation_broke(observation))
            failures += recent;
        else if (refits < MAX_REFITS &&
                 !isnan(sharing_work_factor(&progress->ledger->sharing, observation)))
            refits++;
        else if (!observation_has(observation, OUTCOME_CUT_SHORT) &&
                 (observation_has(observation, OUTCOME_OK) ||
                  observation_has(observation, OUTCOME_REFUSED)))
            observations_add(&progress->fruitful, observation);
    }
    return failures < MAX_FAILURES &&
           (double)progress->trail.count < MAX_OBSERVATIONS + progress->ledger->sustain_s;
}

/* The last observation, if it came to nothing; else NULL. */
static const Observation *last_in_vain(const Progress *progress) {
    const Observation *last =
        progress->trail.count ? progress->trail.items[progress->trail.count - 1] : NULL;
    return last && !observations_hold(&progress->fruitful, last) ? last : NULL;
}

static void fit_between_slices(Progress *progress) {
    const Observation *last = last_in_vain(progress);
    double factor = last ? sharing_work_factor(&progress->ledger->sharing, last) : (double)NAN;
    if (isnan(factor))
        return;
    const Parameter *work = progress->probe->work_parameter;
    double wanted = parameter_round(work, factor * point_fact(&last->points[0], work->name));
    values_set(&progress->action->parameters, work->name,
               fmin(fmax(wanted, size_bound(progress, work->min, 1)),
                    size_bound(progress, work->max, INFINITY)));
    explain(progress, "The work is sized to fit between another process's time slices.");
}

/* What the driver says is free is only a claim, so buffers are fitted by trying them. */
static bool shrink_to_fit(Progress *progress) {
    const Observation *last = last_in_vain(progress);
    if (!last || !observation_has(last, OUTCOME_OUT_OF_MEMORY))
        return true;
    const Parameter *size = progress->probe->size_parameter;
    if (!size)
        return false;
    if (progress->action->swept != size) {
        values_set(&progress->action->parameters, size->name,
                   0.75 * point_fact(&last->points[0], size->name));
        explain(progress, "The buffers did not fit, so they are cut by a quarter.");
    }
    return true;
}

static void choose(Values *parameters, json_t *formulas, const Values *known) {
    const char *name;
    json_t *json;
    json_object_foreach(formulas, name, json) {
        Error error = {0};
        double value = formula_value(formula_read(json, NULL, &error), known, NAN, &error);
        if (!isnan(value))
            values_set(parameters, name, value);
    }
}

static double find_rival(const Progress *progress) {
    Observations standing = ledger_standing(progress->ledger, progress->pursuit.quantity);
    Verdict verdict = ledger_verify(progress->ledger, progress->pursuit.quantity, &standing);
    double rival = NAN;
    for (size_t i = verdict.estimate_count; i-- > 0;)
        if (verdict.estimates[i].state == ESTIMATE_STEADY &&
            verdict.estimates[i].probe != progress->probe)
            rival = verdict.estimates[i].value;
    verdict_free(&verdict);
    observations_free(&standing);
    return rival;
}

static void state_expectation(const Progress *progress, Action *action) {
    Pursuit pursuit = progress->pursuit;
    const Values *known = &progress->ledger->known;
    double tolerance = ledger_grounds(progress->ledger, pursuit.quantity).tolerance;
    action->expect_low = pursuit.expect_low;
    action->expect_high = pursuit.expect_high;
    if (!isnan(pursuit.expect_low))
        return;
    bool has_rival = !isnan(progress->rival);
    action->expect_low = has_rival
                             ? progress->rival * (1 - tolerance)
                             : formula_value(pursuit.quantity->expect_low, known, NAN, &(Error){0});
    action->expect_high =
        has_rival ? progress->rival * (1 + tolerance)
                  : formula_value(pursuit.quantity->expect_high, known, NAN, &(Error){0});
}

/* Parameters carry over from the last experiment, with whatever a person changed in it. */
static void begin_action(const Progress *progress, Action *action) {
    Pursuit pursuit = progress->pursuit;
    *action = (Action){.by = pursuit.by,
                       .quantity = pursuit.quantity,
                       .probe = progress->probe,
                       .repeats = pursuit.method->repeats,
                       .attempt = pursuit.attempt};
    text_add(&action->hypothesis, "%s", pursuit.method->hypothesis);
    state_expectation(progress, action);
    choose(&action->parameters, pursuit.method->parameters, &progress->ledger->known);
    if (pursuit.attempt == ATTEMPT_INVESTIGATION)
        text_add(&action->hypothesis, " A cross-check failed, so this starts afresh.");
    if (pursuit.attempt == ATTEMPT_RETRY) {
        choose(&action->parameters, pursuit.method->retry, &progress->ledger->known);
        text_add(&action->hypothesis, " The first attempts did not agree, so this starts afresh%s.",
                 pursuit.method->retry ? " with other parameters" : "");
    }
    if (progress->trail.count)
        values_merge(&action->parameters,
                     &progress->trail.items[progress->trail.count - 1]->action.parameters);
}

static bool search_next(const Ledger *ledger, Pursuit pursuit, const Probe *probe, Action *action) {
    static bool (*const searches[])(Progress *) = {
        [SEARCH_REPEAT] = next_repeat,     [SEARCH_SETTLE] = next_settle,
        [SEARCH_MAXIMISE] = next_maximise, [SEARCH_STEPS] = next_steps,
        [SEARCH_BISECT] = next_bisect,
    };
    Progress progress = {.ledger = ledger, .pursuit = pursuit, .probe = probe, .action = action};
    progress.trail = ledger_trail(ledger, pursuit.quantity, probe, pursuit.attempt);
    progress.rival = find_rival(&progress);
    begin_action(&progress, action);
    progress.estimate = assess(ledger_grounds(ledger, pursuit.quantity), action, &progress.trail);
    bool more = review_trail(&progress) && searches[pursuit.method->search](&progress) &&
                shrink_to_fit(&progress);
    fit_between_slices(&progress);
    if (ledger->sharing.sliced && quantity_needs_quiet(pursuit.quantity))
        action->repeats += WARY_EXTRA_REPEATS;
    action->repeats = action->repeats < MAX_REPEATS ? action->repeats : MAX_REPEATS;
    estimate_free(&progress.estimate);
    observations_free(&progress.trail);
    observations_free(&progress.fruitful);
    return more;
}

Search search_natural(const Quantity *quantity, ReducerKind reducer) {
    if (reducer == REDUCER_RATIO && quantity->pick == PICK_SETTLED)
        return SEARCH_SETTLE;
    return reducer == REDUCER_STEPS   ? SEARCH_STEPS
           : reducer == REDUCER_LIMIT ? SEARCH_BISECT
                                      : SEARCH_REPEAT;
}

void search_pursue(Loop *loop, Pursuit pursuit) {
    for (bool more = true; more;) {
        neighbour_watch_if_due(loop, pursuit.quantity);
        const Probe *probe = loop_probe(loop, pursuit.method->probe); /* a person may revise it */
        Action action = {0};
        more = probe && method_fits(pursuit.method, probe, &(Error){0}) &&
               search_next(&loop->ledger, pursuit, probe, &action) && loop_run(loop, &action);
        action_free(&action);
    }
}
