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

/* A probe's parameters are left out: one could be named after a quantity. */
static Values scope_for(Grounds grounds, const Point *point) {
    Values scope = {0};
    for (const char *const *name = POINT_FACT_NAMES; *name; name++)
        values_set(&scope, *name, point_fact(point, *name));
    for (size_t i = 0; i < grounds.known->count; i++)
        if (!values_have(&scope, grounds.known->items[i].name))
            values_set(&scope, grounds.known->items[i].name, grounds.known->items[i].value);
    return scope;
}

static Values names_in(const Rule *rule, const Values *scope) {
    Values named = {0};
    json_t *text = json_string(rule->holds.text);
    formula_read(text, &named, &(Error){0});
    json_decref(text);
    for (size_t i = 0; i < named.count; i++)
        named.items[i].value = values_get(scope, named.items[i].name);
    return named;
}

/* Adds the values of the names in a broken rule, so that the reader need not look them up. */
static void break_rule(const Rule *rule, const Values *scope, Error *error) {
    Values named = names_in(rule, scope);
    Text values = {0};
    values_describe(&named, &values);
    error_set(error, "%s (%s is false for %s)", rule->why, rule->holds.text, text_string(&values));
    text_free(&values);
    values_free(&named);
}

/* A check may wait for a quantity that this run does not need, but not for one that it does. */
static void insist_on_needs(const Quantity *quantity, const Rule *rule, const Values *scope,
                            Error *error) {
    Values named = names_in(rule, scope);
    for (size_t i = 0; i < named.count; i++) {
        const char *name =
            strings_equal(named.items[i].name, "mhz") ? CLOCK_QUANTITY : named.items[i].name;
        if (isnan(named.items[i].value) && strings_contain(quantity->needs, name))
            error_set(error, "%s, which cannot be checked until %s is concluded", rule->why, name);
    }
    values_free(&named);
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
        if (formula_evaluate(rule->holds, &scope, &holds, &(Error){0}) != FORMULA_OK)
            insist_on_needs(grounds.quantity, rule, &scope, error);
        else if (holds == 0)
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

/* `control` is the point at half the work that follows this one, or NULL. */
static void screen_point(Screen *screen, Grounds grounds, const Probe *probe, const Point *point,
                         const Point *control) {
    Outcome outcome = point->result.outcome;
    bool marks_limit = probe->reducer.kind == REDUCER_LIMIT && outcome == OUTCOME_REFUSED;
    Scrutiny scrutiny = {values_get(grounds.known, CLOCK_QUANTITY), grounds.tolerance};
    Error error = {0};
    if (outcome != OUTCOME_OK && !marks_limit) {
        error_set(&error, "%s: %s", OUTCOME_NAMES[outcome], point->result.message);
        drop(screen, false, error.message);
    } else if (point->objection) {
        drop(screen, true, point->objection);
    } else if (!meets_preconditions(grounds, point, &error) ||
               (probe->by_model && !audit_scaling(probe, point, control, scrutiny, &error))) {
        drop(screen, true, error.message);
    } else {
        *PUSH(screen->kept.items, screen->kept.count) = point;
    }
}

static void screen_observation(Screen *screen, Grounds grounds, const Observation *observation) {
    if (observation->rejection)
        drop(screen, false, observation->rejection);
    const Point *end = observation->points + observation->point_count;
    for (const Point *point = observation->points; point < end; point++)
        if (!point->control)
            screen_point(screen, grounds, observation->action.probe, point,
                         point + 1 < end && point[1].control ? point + 1 : NULL);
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

bool is_witness_of(const Estimate *estimate, const Action *action) {
    return estimate->probe == action->probe && estimate->planned == (action->attempt > 0);
}

Estimate assess(Grounds grounds, const Action *action, const Observations *observations) {
    const Probe *probe = action->probe;
    Estimate estimate = estimate_begin(probe, action->attempt > 0);
    Screen screen = {0};
    for (size_t i = 0; i < observations->count; i++) {
        if (!is_witness_of(&estimate, &observations->items[i]->action))
            continue;
        observations_add(&estimate.observations, observations->items[i]);
        screen_observation(&screen, grounds, observations->items[i]);
    }
    Error error = {0};
    if (quantity_accepts(grounds.quantity, probe, &error)) {
        reduce(grounds.quantity, grounds.tolerance, screen.kept, &estimate);
        account_for_dropped(&estimate, &screen);
        if (estimate.state >= ESTIMATE_UNSTEADY && !is_possible(grounds, &estimate, &error))
            error_prefix(&error, "%.5g %s fails a physical check", estimate.value,
                         grounds.quantity->unit->name);
    }
    if (error_is_set(&error))
        refuse(&estimate, error.message);
    free(screen.kept.items);
    return estimate;
}
