#include "agent/planner/search.h"

#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/catalogue/render.h"
#include "agent/ledger/verdicts.h"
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
    SearchRequest request;
    const Probe *probe;
    Observations history, fruitful; /* the latter have a launch that ran or was refused */
    Estimate estimate;
    double rival; /* another method's steady value, or NaN */
    Action *action;
} SearchState;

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

static void explain(SearchState *search, const char *why) {
    text_add(&search->action->hypothesis, " %s", why);
}

static bool is_open(const SearchState *search) {
    return search->estimate.state == ESTIMATE_NONE || search->estimate.state == ESTIMATE_NOISY;
}

/* Whether more of the same could make it steady. */
static bool wants_repeating(const SearchState *search) {
    return is_open(search) && !(search->estimate.from && search->estimate.from->disturbed);
}

static bool next_repeat(SearchState *search) {
    Action *action = search->action;
    const char *name;
    json_t *list;
    json_object_foreach(search->request.method->sweep, name, list) {
        sweep_list(action, name, list);
    }
    if (!search->fruitful.count)
        return true;
    action->repeats = search->fruitful.items[search->fruitful.count - 1]->action.repeats * 2;
    explain(search, "It is not steady yet, so it is repeated.");
    return wants_repeating(search) &&
           search->fruitful.count <
               (search->request.method->search == SEARCH_SETTLE ? MAX_HOLDS : MAX_REPETITIONS);
}

/* A hold that the user asked for. Where the probe can run several windows a launch and time the
 * last, a long hold needs few samples. */
static bool next_sustain(SearchState *search, double sustain_s) {
    enum { SAMPLES = 128, LEAST_REPEATS = 16, WINDOW_MS = 10, MOST_WINDOWS = 50 };
    Action *action = search->action;
    double held_s = fmax(search->estimate.held_s, 0), windows = 1;
    if (probe_parameter(search->probe, "windows")) {
        windows = fmin(MOST_WINDOWS, ceil(1e3 * sustain_s / SAMPLES / WINDOW_MS));
        values_set(&action->parameters, "windows", windows);
    }
    double wanted = ceil(1e3 * (sustain_s - held_s) / (windows * WINDOW_MS));
    action->repeats = (unsigned)fmin(MAX_REPEATS, fmax(LEAST_REPEATS, wanted));
    explain(search, "The load is held for as long as the user asked.");
    bool gains = !search->fruitful.count || held_s > 0;
    return gains && is_open(search) && held_s < 1.25 * sustain_s + 2;
}

static bool next_settle(SearchState *search) {
    double sustain_s = ledger_verify_context(search->ledger, search->request.quantity).sustain_s;
    return sustain_s > 0 ? next_sustain(search, sustain_s) : next_repeat(search);
}

/* By its quickest repeat: a disturbance only ever slows one. */
static void start_from_best_shape(SearchState *search) {
    double best = 0;
    for (size_t i = 0; i < search->fruitful.count; i++) {
        const Observation *observation = search->fruitful.items[i];
        for (const Point *point = observation->points;
             point < observation->points + observation->point_count; point++) {
            for (size_t run = 0;
                 point_is_sound(point) && !point->control && run < point->result.run_count; run++) {
                if (sample_reading(search->probe, point, run) > best) {
                    best = sample_reading(search->probe, point, run);
                    values_merge(&search->action->parameters, &point->parameters);
                }
            }
        }
    }
}

/* Coordinate ascent: one parameter at a time from the best shape so far, which is then repeated. */
static bool next_maximise(SearchState *search) {
    Action *action = search->action;
    json_t *tune = search->request.method->tune, *list;
    size_t done = 0, axis = 0;
    for (size_t i = 0; i < search->fruitful.count; i++)
        done +=
            !search->fruitful.items[i]->action.again; /* another card's shapes only give a start */
    const char *name;
    if (search->estimate.state == ESTIMATE_REFUSED)
        return false;
    start_from_best_shape(search);
    json_object_foreach(tune, name, list) {
        if (axis++ == done) {
            sweep_list(action, name, list);
            action->repeats = TUNING_REPEATS;
            text_add(&action->hypothesis, " This looks for the best %s.", name);
            return true;
        }
    }
    if (done == axis) {
        explain(search, "The best shape is repeated.");
        return true;
    }
    if (search->estimate.from)
        values_merge(&action->parameters, &search->estimate.from->parameters);
    action->repeats *= 2;
    explain(search, "It is not steady yet, so it is repeated.");
    return wants_repeating(search) && done < axis + MAX_REPETITIONS;
}

static bool was_tried(const SearchState *search, const Parameter *parameter, double value) {
    for (size_t i = 0; i < search->history.count; i++) {
        const Observation *observation = search->history.items[i];
        for (const Point *point = observation->points;
             point < observation->points + observation->point_count; point++)
            if (!point->control && point->result.outcome < OUTCOME_FAULT &&
                point_fact(point, parameter->name) == value)
                return true;
    }
    for (size_t i = 0; i < search->action->sweep_count; i++)
        if (search->action->sweep[i] == value)
            return true;
    return false;
}

static double size_bound(const SearchState *search, Formula bound, double fallback) {
    double value = formula_value(bound, &search->ledger->known, fallback, &(Error){0});
    return isnan(value) ? fallback : value;
}

/* Adds a size to the sweep if it is new and in range. */
static void offer_size(SearchState *search, double wanted) {
    const Parameter *size = search->probe->size_parameter;
    double value = parameter_round(size, wanted);
    if (value >= size_bound(search, size->min, 1) &&
        value <= size_bound(search, size->max, 0x1p34) && !was_tried(search, size, value))
        sweep_add(search->action, size, value);
}

/* The footprint that one unit of the size parameter gives: 1 where it counts bytes. */
static double bytes_per_size(const SearchState *search) {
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

static void fill_gaps(SearchState *search, const Curve *curve) {
    for (size_t i = 0; i < curve->gap_count; i++) {
        const CurvePoint *below = &curve->points[curve->gaps[i]], *above = below + 1;
        for (int part = 1; part <= POINTS_PER_GAP; part++)
            offer_size(search, below->setting * pow(above->setting / below->setting,
                                                    part / (POINTS_PER_GAP + 1.0)));
    }
}

static void repeat_step(SearchState *search, const Curve *curve) {
    for (size_t i = 0; i < curve->point_count; i++)
        if (relative_gap(curve->points[i].bytes, curve->step_bytes) < 0.05)
            sweep_add(search->action, search->probe->size_parameter, curve->points[i].setting);
    search->action->repeats *= 2;
}

static bool next_steps(SearchState *search) {
    const Curve *curve = &search->estimate.curve;
    if (!wants_repeating(search) || search->fruitful.count >= MAX_REFINEMENTS)
        return false;
    const Quantity *quantity = search->request.quantity;
    double unit = bytes_per_size(search);
    for (int doublings = 0; ldexp(quantity->smallest_bytes, doublings) <= quantity->largest_bytes;
         doublings++)
        offer_size(search, ldexp(quantity->smallest_bytes, doublings) / unit);
    if (search->action->sweep_count || !curve->point_count) {
        explain(search, "Doubling the size shows where to look.");
    } else if (curve->state == CURVE_FLAT) {
        fill_gaps(search, curve);
        offer_size(search, 2 * curve->points[curve->point_count - 1].setting);
        explain(search,
                "No step has a plateau on each side yet, so this looks closer and further.");
    } else if (curve->state == CURVE_COARSE) {
        fill_gaps(search, curve);
        explain(search, "These sizes lie in the step.");
    } else if (curve->state == CURVE_SHORT) {
        offer_size(search, 1.02 * CURVE_REACH * curve->step_bytes / unit);
        explain(search, "This size would show a later step.");
    } else {
        repeat_step(search, curve);
        explain(search, "The sizes at the step are not steady yet, so they are repeated.");
    }
    return search->action->sweep_count > 0;
}

static bool next_bisect(SearchState *search) {
    double launched = search->estimate.largest_launched,
           refused = search->estimate.smallest_refused;
    if (!is_open(search))
        return false;
    if (!search->fruitful.count && !isnan(search->rival)) {
        double size =
            search->rival * search->request.quantity->unit->scale / bytes_per_size(search);
        offer_size(search, size);
        offer_size(search, size + 1);
        explain(search, "The other method's limit is tried first.");
    }
    if (!search->action->sweep_count && (isnan(launched) || isnan(refused))) {
        for (int power = 0; power < 31; power++)
            offer_size(search, ldexp(1, power));
        explain(search, "Doubling the size brackets the limit.");
    } else if (!search->action->sweep_count) {
        offer_size(search, launched + 1); /* limits are often round, and then this ends it */
        for (int part = 1; part < BISECTION_PARTS; part++)
            offer_size(search, launched + (refused - launched) * part / BISECTION_PARTS);
        explain(search, "These sizes divide the bracket.");
    }
    return search->action->sweep_count > 0;
}

/* Sorts the trail, and tells whether the method is worth going on with. What went wrong before a
 * resume may have been mended since. */
static bool review_trail(SearchState *search) {
    size_t failures = 0, refits = 0;
    for (size_t i = 0; i < search->history.count; i++) {
        const Observation *observation = search->history.items[i];
        bool recent = observation->resume_count == search->ledger->resume_count;
        if (observation_has(observation, OUTCOME_SKIPPED) ||
            (recent &&
             (observation->rejection || observation_has(observation, OUTCOME_COMPILE_ERROR))))
            return false;
        if (observation_broke(observation))
            failures += recent;
        else if (refits < MAX_REFITS &&
                 !isnan(contention_work_factor(&search->ledger->contention, observation)))
            refits++;
        else if (!observation_has(observation, OUTCOME_CUT_SHORT) &&
                 (observation_has(observation, OUTCOME_OK) ||
                  observation_has(observation, OUTCOME_REFUSED)))
            observations_add(&search->fruitful, observation);
    }
    return failures < MAX_FAILURES &&
           (double)search->history.count < MAX_OBSERVATIONS + search->ledger->settings.sustain_s;
}

/* The last observation, if it came to nothing; else NULL. */
static const Observation *last_in_vain(const SearchState *search) {
    const Observation *last =
        search->history.count ? search->history.items[search->history.count - 1] : NULL;
    return last && !observations_hold(&search->fruitful, last) ? last : NULL;
}

static void fit_between_slices(SearchState *search) {
    const Observation *last = last_in_vain(search);
    double factor = last ? contention_work_factor(&search->ledger->contention, last) : (double)NAN;
    if (isnan(factor))
        return;
    const Parameter *work = search->probe->work_parameter;
    double wanted = parameter_round(work, factor * point_fact(&last->points[0], work->name));
    values_set(&search->action->parameters, work->name,
               fmin(fmax(wanted, size_bound(search, work->min, 1)),
                    size_bound(search, work->max, INFINITY)));
    explain(search, "The work is sized to fit between another process's time slices.");
}

/* What the driver says is free is only a claim, so buffers are fitted by trying them. */
static bool shrink_to_fit(SearchState *search) {
    const Observation *last = last_in_vain(search);
    if (!last || !observation_has(last, OUTCOME_OUT_OF_MEMORY))
        return true;
    const Parameter *size = search->probe->size_parameter;
    if (!size)
        return false;
    if (search->action->swept != size) {
        values_set(&search->action->parameters, size->name,
                   0.75 * point_fact(&last->points[0], size->name));
        explain(search, "The buffers did not fit, so they are cut by a quarter.");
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

static double find_rival(const SearchState *search) {
    Observations standing = ledger_current_observations(search->ledger, search->request.quantity);
    Verdict verdict = ledger_verify(search->ledger, search->request.quantity, &standing);
    double rival = NAN;
    for (size_t i = verdict.estimate_count; i-- > 0;)
        if (verdict.estimates[i].state == ESTIMATE_STABLE &&
            verdict.estimates[i].probe != search->probe)
            rival = verdict.estimates[i].value;
    verdict_free(&verdict);
    observations_free(&standing);
    return rival;
}

static void state_expectation(const SearchState *search, Action *action) {
    SearchRequest request = search->request;
    const Values *known = &search->ledger->known;
    double tolerance = ledger_verify_context(search->ledger, request.quantity).tolerance;
    action->expect_low = request.expect_low;
    action->expect_high = request.expect_high;
    if (!isnan(request.expect_low))
        return;
    bool has_rival = !isnan(search->rival);
    action->expect_low = has_rival
                             ? search->rival * (1 - tolerance)
                             : formula_value(request.quantity->expect_low, known, NAN, &(Error){0});
    action->expect_high =
        has_rival ? search->rival * (1 + tolerance)
                  : formula_value(request.quantity->expect_high, known, NAN, &(Error){0});
}

/* Parameters carry over from the last experiment, with whatever a person changed in it. */
static void begin_action(const SearchState *search, Action *action) {
    SearchRequest request = search->request;
    *action = (Action){.by = request.by,
                       .quantity = request.quantity,
                       .probe = search->probe,
                       .repeats = request.method->repeats,
                       .attempt = request.attempt};
    text_add(&action->hypothesis, "%s", request.method->hypothesis);
    state_expectation(search, action);
    choose(&action->parameters, request.method->parameters, &search->ledger->known);
    if (request.attempt == ATTEMPT_INVESTIGATION)
        text_add(&action->hypothesis, " A cross-check failed, so this starts afresh.");
    if (request.attempt == ATTEMPT_RETRY) {
        choose(&action->parameters, request.method->retry, &search->ledger->known);
        text_add(&action->hypothesis, " The first attempts did not agree, so this starts afresh%s.",
                 request.method->retry ? " with other parameters" : "");
    }
    if (search->history.count)
        values_merge(&action->parameters,
                     &search->history.items[search->history.count - 1]->action.parameters);
}

static bool search_next(const Ledger *ledger, SearchRequest request, const Probe *probe,
                        Action *action) {
    static bool (*const searches[])(SearchState *) = {
        [SEARCH_REPEAT] = next_repeat,     [SEARCH_SETTLE] = next_settle,
        [SEARCH_MAXIMISE] = next_maximise, [SEARCH_STEPS] = next_steps,
        [SEARCH_BISECT] = next_bisect,
    };
    SearchState search = {.ledger = ledger, .request = request, .probe = probe, .action = action};
    search.history = ledger_search_history(ledger, request.quantity, probe, request.attempt);
    search.rival = find_rival(&search);
    begin_action(&search, action);
    search.estimate =
        estimate_from(ledger_verify_context(ledger, request.quantity), action, &search.history);
    bool more = review_trail(&search) && searches[request.method->search](&search) &&
                shrink_to_fit(&search);
    fit_between_slices(&search);
    if (ledger->contention.sliced && quantity_suffers_from_contention(request.quantity))
        action->repeats += WARY_EXTRA_REPEATS;
    action->repeats = action->repeats < MAX_REPEATS ? action->repeats : MAX_REPEATS;
    estimate_free(&search.estimate);
    observations_free(&search.history);
    observations_free(&search.fruitful);
    return more;
}

Search search_natural(const Quantity *quantity, ReducerKind reducer) {
    if (reducer == REDUCER_RATIO && quantity->pick == PICK_SETTLED)
        return SEARCH_SETTLE;
    return reducer == REDUCER_STEPS   ? SEARCH_STEPS
           : reducer == REDUCER_LIMIT ? SEARCH_BISECT
                                      : SEARCH_REPEAT;
}

void search_run(Loop *loop, SearchRequest request) {
    for (bool more = true; more;) {
        contention_check_if_due(loop, request.quantity);
        const Probe *probe = loop_probe(loop, request.method->probe); /* a person may revise it */
        Action action = {0};
        more = probe && method_fits(request.method, probe, &(Error){0}) &&
               search_next(&loop->ledger, request, probe, &action) && loop_run(loop, &action);
        action_free(&action);
    }
}
