#include "agent/loop/assess.h"

#include <math.h>
#include <string.h>

#include "agent/loop/audit.h"
#include "runtime/base/memory.h"

typedef struct {
    Points kept;
    size_t dropped;
    Error reason;  /* for the first that was dropped */
    bool distrust; /* a point ran to its end and was wrong, rather than failing to run */
} Screen;

static Values scope_for(Grounds grounds, const Point *point) {
    Values scope = {0};
    values_merge(&scope, &point->facts);
    values_merge(&scope, grounds.known);
    return scope;
}

/* Adds the values of the names in a broken rule, so that the reader need not look them up. */
static bool break_rule(const Rule *rule, const Values *scope, Error *error) {
    Values named = {0};
    json_t *text = json_string(rule->holds.text);
    formula_read(text, &named, error);
    for (size_t i = 0; i < named.count; i++)
        named.items[i].value = values_get(scope, named.items[i].name);
    Text values = {0};
    values_describe(&named, &values);
    error_set(error, "%s (%s is false for %s)", rule->why, rule->holds.text, text_string(&values));
    text_free(&values);
    values_free(&named);
    json_decref(text);
    return false;
}

static bool meets_preconditions(Grounds grounds, const Point *point, Error *error) {
    Values scope = scope_for(grounds, point);
    for (size_t i = 0; i < grounds.quantity->precondition_count && !error_is_set(error); i++) {
        const Rule *rule = &grounds.quantity->preconditions[i];
        double holds;
        if (formula_evaluate(rule->holds, &scope, &holds, error) != FORMULA_OK)
            error_prefix(error, "%s, which cannot be checked", rule->why);
        else if (holds == 0)
            break_rule(rule, &scope, error);
    }
    values_free(&scope);
    return !error_is_set(error);
}

/* A check that names a quantity not measured in this run is passed over. */
static bool is_possible(Grounds grounds, const Estimate *estimate, Error *error) {
    if (!(estimate->value > 0) || isinf(estimate->value))
        return FAIL(error, "it is not a positive number");
    Values scope = scope_for(grounds, estimate->from);
    values_set(&scope, "value", estimate->value);
    double mhz = isnan(estimate->mhz) ? values_get(grounds.known, CLOCK_QUANTITY) : estimate->mhz;
    if (!isnan(mhz))
        values_set(&scope, "mhz", mhz);
    for (size_t i = 0; i < grounds.quantity->check_count && !error_is_set(error); i++) {
        const Rule *rule = &grounds.quantity->checks[i];
        double holds;
        if (formula_evaluate(rule->holds, &scope, &holds, &(Error){0}) == FORMULA_OK && holds == 0)
            break_rule(rule, &scope, error);
    }
    values_free(&scope);
    return !error_is_set(error);
}

static void drop(Screen *screen, bool distrust, const char *reason) {
    if (distrust && !screen->distrust)
        screen->reason = (Error){0};
    screen->dropped++;
    screen->distrust = screen->distrust || distrust;
    error_set(&screen->reason, "%.*s", (int)strcspn(reason, "\n"), reason);
}

static void screen_point(Screen *screen, Grounds grounds, const Probe *probe, const Point *point) {
    Outcome outcome = point->result.outcome;
    bool marks_limit = probe->reducer.kind == REDUCER_LIMIT && outcome == OUTCOME_REFUSED;
    Error error = {0};
    if (outcome != OUTCOME_OK && !marks_limit) {
        error_set(&error, "%s: %s", OUTCOME_NAMES[outcome], point->result.message);
        drop(screen, false, error.message);
    } else if (point->objection) {
        drop(screen, true, point->objection);
    } else if (!meets_preconditions(grounds, point, &error)) {
        drop(screen, true, error.message);
    } else {
        *PUSH(screen->kept.items, screen->kept.count) = point;
    }
}

static void screen_observation(Screen *screen, Grounds grounds, const Observation *observation) {
    const Probe *probe = observation->action.probe;
    size_t kept_before = screen->kept.count;
    if (observation->rejection)
        drop(screen, false, observation->rejection);
    for (size_t i = 0; i < observation->point_count; i++)
        if (!observation->points[i].control)
            screen_point(screen, grounds, probe, &observation->points[i]);
    Error error = {0};
    if (probe->by_model && screen->kept.count > kept_before &&
        !audit_scaling(probe, observation, values_get(grounds.known, CLOCK_QUANTITY), &error)) {
        screen->kept.count = kept_before;
        drop(screen, true, error.message);
    }
}

static void refuse(Estimate *estimate, const char *reason) {
    estimate->state = ESTIMATE_REFUSED;
    text_free(&estimate->account);
    text_add(&estimate->account, "%s", reason);
}

static void account_for_dropped(Estimate *estimate, const Screen *screen) {
    if (!estimate->from && screen->distrust)
        refuse(estimate, screen->reason.message);
    else if (!estimate->from)
        text_add(&estimate->account, "%s",
                 screen->dropped ? screen->reason.message : "no launch was accepted");
    else if (screen->dropped)
        text_add(&estimate->account, "; %zu left out: %s", screen->dropped, screen->reason.message);
}

Estimate assess(Grounds grounds, const Probe *probe, const Observations *observations) {
    Estimate estimate = estimate_begin(probe);
    Screen screen = {0};
    for (size_t i = 0; i < observations->count; i++) {
        if (observations->items[i]->action.probe != probe)
            continue;
        observations_add(&estimate.observations, observations->items[i]);
        screen_observation(&screen, grounds, observations->items[i]);
    }
    Error error = {0};
    if (quantity_accepts(grounds.quantity, probe, &error)) {
        reduce(grounds.quantity, grounds.tolerance, screen.kept, &estimate);
        account_for_dropped(&estimate, &screen);
        if (estimate.state >= ESTIMATE_UNSTEADY && !is_possible(grounds, &estimate, &error))
            error_prefix(&error, "%.5g %s is impossible", estimate.value,
                         grounds.quantity->unit->name);
    }
    if (error_is_set(&error))
        refuse(&estimate, error.message);
    free(screen.kept.items);
    return estimate;
}
