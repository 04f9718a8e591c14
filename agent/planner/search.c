/* The part that all searches share. It reviews the observations so far, and gives up on a method
 * that keeps failing. It prepares an action with the method's parameters, and has one of the
 * searches in search_repeats.c, search_maximise.c or search_sizes.c complete it. Last, it adapts
 * the action to a lack of memory or to another process's time slices. */
#include "agent/planner/search.h"

#include <math.h>

#include "agent/catalogue/render.h"
#include "agent/ledger/verdicts.h"
#include "agent/planner/search_duration.h"
#include "agent/planner/search_maximise.h"
#include "agent/planner/search_repeats.h"
#include "agent/planner/search_sizes.h"

enum {
    MAX_CRASHES = 2,        /* one fault or timeout may be chance, but a second ends the search */
    MAX_OBSERVATIONS = 40,  /* in one search; --sustain allows one more for each second */
    MAX_WORK_RESIZES = 4,   /* tries at fitting a launch between another process's time slices */
    CONTENTION_REPEATS = 3, /* extra repeats, to replace those that another process interrupts */
};

/* After running out of memory, the size parameter is multiplied by this. */
static const double SHRINK_FACTOR = 0.75;

/* A user's skip is final. A rejection, a compile error or a crash counts only if it came after the
 * last resume, because the user may have mended its cause before resuming. */
static bool is_worth_continuing(const SearchState *search) {
    size_t crashes = 0;
    for (size_t i = 0; i < search->history.count; i++) {
        const Observation *observation = search->history.items[i];
        if (observation_has(observation, OUTCOME_SKIPPED))
            return false;
        if (observation->resume_count != search->ledger->resume_count)
            continue;
        if (observation->rejection || observation_has(observation, OUTCOME_COMPILE_ERROR))
            return false;
        if (observation_broke(observation))
            crashes++;
    }
    double most_observations = MAX_OBSERVATIONS + search->ledger->settings.sustain_s;
    return crashes < MAX_CRASHES && (double)search->history.count < most_observations;
}

/* Picks out the observations that advance the search. The others are planned again: those that
 * crashed, were cut short or did not fit in the GPU's memory, and those whose work must be resized
 * to fit between another process's time slices. */
static Observations completed_observations(const SearchState *search) {
    const Ledger *ledger = search->ledger;
    const Observations *history = &search->history;
    Observations completed = {0};
    size_t resizes = 0;
    for (size_t i = 0; i < history->count; i++) {
        const Observation *observation = history->items[i];
        if (observation_broke(observation) || observation->action.is_pilot ||
            duration_was_spilled(search, observation))
            continue;
        bool needs_resizing = !isnan(contention_work_factor(&ledger->contention, observation));
        if (needs_resizing && resizes < MAX_WORK_RESIZES) {
            resizes++;
            continue;
        }
        bool has_answer = observation_has(observation, OUTCOME_OK) ||
                          observation_has(observation, OUTCOME_REFUSED);
        if (has_answer && !observation_has(observation, OUTCOME_CUT_SHORT))
            observations_add(&completed, observation);
    }
    return completed;
}

/* Returns the search's last observation if it was not completed, and otherwise NULL. */
static const Observation *last_if_incomplete(const SearchState *search) {
    if (!search->history.count)
        return NULL;
    const Observation *last = search->history.items[search->history.count - 1];
    return observations_hold(&search->completed, last) ? NULL : last;
}

static void fit_between_slices(SearchState *search) {
    const Observation *last = last_if_incomplete(search);
    if (!last || last->action.is_pilot)
        return;
    double factor = contention_work_factor(&search->ledger->contention, last);
    if (isnan(factor))
        return;
    const Parameter *work = search->probe->work_parameter;
    double wanted = parameter_round(work, factor * point_fact(&last->points[0], work->name));
    double least = search_bound(search, work->min, 1);
    double most = search_bound(search, work->max, INFINITY);
    values_set(&search->action->parameters, work->name, fmin(fmax(wanted, least), most));
    search_explain(search, "The work is resized to fit between another process's time slices.");
}

/* The free memory that the driver reports is not trusted, so buffers shrink until they can be
 * allocated. Returns false if memory ran out and the probe has no size parameter to reduce. A sweep
 * over the size is left as it is, because the search or the method has chosen those sizes. */
static bool shrink_to_fit(SearchState *search) {
    const Observation *last = last_if_incomplete(search);
    if (!last || !observation_has(last, OUTCOME_OUT_OF_MEMORY))
        return true;
    const Parameter *size = search->probe->size_parameter;
    if (!size)
        return false;
    if (search->action->swept != size) {
        values_set(&search->action->parameters, size->name,
                   SHRINK_FACTOR * point_fact(&last->points[0], size->name));
        search_explain(search, "The buffers did not fit in memory, so they are cut by a quarter.");
    }
    return true;
}

/* Returns the stable value of the first of the quantity's other probes that has one, or NaN. */
static double other_methods_value(const Ledger *ledger, const Quantity *quantity,
                                  const Probe *probe) {
    Observations current = ledger_current_observations(ledger, quantity);
    Verdict verdict = ledger_verify(ledger, quantity, &current);
    double value = NAN;
    for (size_t i = 0; i < verdict.estimate_count && isnan(value); i++)
        if (verdict.estimates[i].state == ESTIMATE_STABLE && verdict.estimates[i].probe != probe)
            value = verdict.estimates[i].value;
    verdict_free(&verdict);
    observations_free(&current);
    return value;
}

/* The range is the requester's own, or else another method's value within the tolerance, or else
 * the quantity's "expect". It is only shown, so a bound that cannot be evaluated stays NaN. */
static void set_expected_range(const SearchState *search, SearchRequest request) {
    Action *action = search->action;
    const Quantity *quantity = search->quantity;
    const Values *known = &search->ledger->known;
    if (!isnan(request.expect_low)) {
        action->expect_low = request.expect_low;
        action->expect_high = request.expect_high;
    } else if (!isnan(search->other_value)) {
        double tolerance = ledger_verify_context(search->ledger, quantity).tolerance;
        action->expect_low = search->other_value * (1 - tolerance);
        action->expect_high = search->other_value * (1 + tolerance);
    } else {
        action->expect_low = formula_value(quantity->expect_low, known, NAN, &(Error){0});
        action->expect_high = formula_value(quantity->expect_high, known, NAN, &(Error){0});
    }
}

static void set_parameters(const SearchState *search, json_t *formulas, StringList *errors) {
    const char *name;
    json_t *json;
    json_object_foreach(formulas, name, json) {
        Error error = {0};
        Formula formula = formula_read(json, NULL, &error);
        double value = formula_value(formula, &search->ledger->known, NAN, &error);
        if (isnan(value))
            string_list_add_format(errors, "parameter %s, %s", name, error.message);
        else
            values_set(&search->action->parameters, name, value);
    }
}

/* Parameters carry over from the search's last experiment, with any that a person changed in it. */
static void begin_action(SearchState *search, SearchRequest request, StringList *formula_errors) {
    const Method *method = search->method;
    Action *action = search->action;
    *action = (Action){.by = request.by,
                       .quantity = search->quantity,
                       .probe = search->probe,
                       .repeats = method->repeats,
                       .attempt = request.attempt};
    text_add(&action->hypothesis, "%s", method->hypothesis);
    set_expected_range(search, request);
    set_parameters(search, method->parameters, formula_errors);
    if (request.attempt == ATTEMPT_INVESTIGATION)
        search_explain(search, "A cross-check failed, so this method starts again.");
    if (request.attempt == ATTEMPT_RETRY) {
        set_parameters(search, method->retry, formula_errors);
        text_add(&action->hypothesis,
                 " The first attempts did not agree, so this method starts again%s.",
                 method->retry ? " with other parameters" : "");
    }
    if (search->history.count) {
        const Observation *last = search->history.items[search->history.count - 1];
        values_merge(&action->parameters, &last->action.parameters);
    }
}

/* Returns false if there is no further experiment to run. */
static bool complete_action(SearchState *search) {
    static bool (*const searches[])(SearchState *) = {
        [SEARCH_REPEAT] = search_repeat,     [SEARCH_SETTLE] = search_settle,
        [SEARCH_MAXIMISE] = search_maximise, [SEARCH_STEPS] = search_steps,
        [SEARCH_BISECT] = search_bisect,
    };
    if (!duration_plan_pilot(search) && !searches[search->method->search](search))
        return false;
    duration_choose_size(search);
    if (!shrink_to_fit(search))
        return false;
    fit_between_slices(search);
    Action *action = search->action;
    if (search->ledger->contention.sliced && quantity_suffers_from_contention(search->quantity))
        action->repeats += CONTENTION_REPEATS;
    if (action->repeats > MAX_REPEATS)
        action->repeats = MAX_REPEATS;
    return true;
}

SearchStep search_next(const Ledger *ledger, SearchRequest request, const Probe *probe) {
    const Quantity *quantity = request.quantity;
    SearchStep step = {0};
    VerifyContext context = ledger_verify_context(ledger, quantity);
    bool is_witnessed = context.witness.is_stable && !quantity_has_as_witness(quantity, probe);
    SearchState search = {
        .ledger = ledger,
        .quantity = quantity,
        .method = request.method,
        .probe = probe,
        .history = ledger_search_history(ledger, quantity, probe, request.attempt),
        .other_value = other_methods_value(ledger, quantity, probe),
        .witnessed_bytes =
            is_witnessed ? context.witness.value * quantity->unit->scale : (double)NAN,
        .action = &step.action,
    };
    search.completed = completed_observations(&search);
    begin_action(&search, request, &step.formula_errors);
    search.estimate = estimate_from(context, &step.action, &search.history);
    step.is_finished = !is_worth_continuing(&search) || !complete_action(&search);
    estimate_free(&search.estimate);
    observations_free(&search.history);
    observations_free(&search.completed);
    return step;
}

void search_step_free(SearchStep *step) {
    action_free(&step->action);
    string_list_free(&step->formula_errors);
}

Search search_for_reducer(const Quantity *quantity, ReducerKind reducer) {
    if (reducer == REDUCER_RATIO && quantity->pick == PICK_SETTLED)
        return SEARCH_SETTLE;
    if (reducer == REDUCER_STEPS)
        return SEARCH_STEPS;
    if (reducer == REDUCER_LIMIT)
        return SEARCH_BISECT;
    return SEARCH_REPEAT;
}
