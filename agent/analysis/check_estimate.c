#include "agent/analysis/check_estimate.h"

#include <math.h>
#include <string.h>

#include "agent/analysis/check_run.h"
#include "runtime/base/memory.h"

typedef struct {
    Points kept, disturbed;
    size_t dropped, interrupted;
    Flaw reason;   /* for the first that was dropped */
    bool distrust; /* a point ran to its end and was wrong, rather than failing to run */
} Screen;

/* A probe's parameters are left out: one could be named after a quantity. */
static Values scope_for(VerifyContext context, const Point *point) {
    Values scope = values_named(context.known, &context.quantity->mentions);
    for (const char *const *name = POINT_FACT_NAMES; *name; name++)
        values_set(&scope, *name, point_fact(point, *name));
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

/* With the values of the names in the rule, so that the reader need not look them up. */
void cross_check_explain(const CrossCheck *check, Text *text) {
    Text values = {0};
    for (size_t i = 0; i < check->named.count; i++) {
        double value = check->named.items[i].value;
        text_join(&values, ", ", value == floor(value) ? "%s=%.12g" : "%s=%.6g",
                  check->named.items[i].name, value);
    }
    text_add(text, "%s (%s is false for %s)", check->rule->why, check->rule->holds.text,
             text_string(&values));
    text_free(&values);
}

static void break_rule(const Rule *rule, const Values *scope, FlawKind kind, Flaw *flaw) {
    CrossCheck check = {rule, names_in(rule, scope), false};
    Text text = {0};
    cross_check_explain(&check, &text);
    flaw_set(flaw, kind, "%s", text.data);
    text_free(&text);
    values_free(&check.named);
}

bool cross_check_apply(const Rule *rule, const Values *scope, CrossCheck *check) {
    double holds;
    if (formula_evaluate(rule->holds, scope, &holds, &(Error){0}) != FORMULA_OK)
        return false;
    *check = (CrossCheck){rule, names_in(rule, scope), holds != 0};
    return true;
}

bool cross_check_rests_on_claims(const CrossCheck *check) {
    return values_have(&check->named, CLAIMED_DRAM_PEAK);
}

/* Keeps the outcome of each rule that names more than the estimate itself. */
static void note_cross_checks(VerifyContext context, const Rule *rules, size_t count,
                              const Values *scope, Estimate *estimate) {
    for (const Rule *rule = rules; rule < rules + count; rule++) {
        CrossCheck check;
        if (!cross_check_apply(rule, scope, &check))
            continue;
        bool ties = cross_check_rests_on_claims(&check) || rules == context.quantity->cross_checks;
        for (size_t i = 0; i < check.named.count; i++)
            ties = ties || values_have(context.known, check.named.items[i].name);
        if (ties)
            *PUSH(estimate->cross_checks, estimate->cross_check_count) = check;
        else
            values_free(&check.named);
    }
}

/* A check may wait for a quantity that this run does not need, but not for one that it does. */
static void insist_on_needs(const Quantity *quantity, const Rule *rule, const Values *scope,
                            Flaw *flaw) {
    Values named = names_in(rule, scope);
    for (size_t i = 0; i < named.count; i++) {
        const char *name =
            strings_equal(named.items[i].name, "mhz") ? CLOCK_QUANTITY : named.items[i].name;
        if (isnan(named.items[i].value) && string_list_has(&quantity->needs, name))
            flaw_set(flaw, FLAW_MISSING_INPUT, "%s, which cannot be checked until %s is concluded",
                     rule->why, name);
    }
    values_free(&named);
}

static bool meets_preconditions(VerifyContext context, const Point *point, Flaw *flaw) {
    Values scope = scope_for(context, point);
    for (size_t i = 0; i < context.quantity->precondition_count && !flaw->kind; i++) {
        const Rule *rule = &context.quantity->preconditions[i];
        double holds;
        Error error = {0};
        if (formula_evaluate(rule->holds, &scope, &holds, &error) != FORMULA_OK)
            flaw_set(flaw, FLAW_MISSING_INPUT, "%s, which cannot be checked: %s", rule->why,
                     error.message);
        else if (holds == 0)
            break_rule(rule, &scope, FLAW_PRECONDITION, flaw);
    }
    values_free(&scope);
    return !flaw->kind;
}

static bool is_possible(VerifyContext context, Estimate *estimate, Flaw *flaw) {
    if (!(estimate->value > 0) || isinf(estimate->value))
        return FLAWED(flaw, FLAW_PHYSICAL_CHECK, "it is not a positive number");
    Values scope = scope_for(context, estimate->from);
    values_set(&scope, "value", estimate->value);
    double mhz = isnan(estimate->mhz) ? values_get(context.known, CLOCK_QUANTITY) : estimate->mhz;
    if (!isnan(mhz))
        values_set(&scope, "mhz", mhz);
    for (size_t i = 0; i < context.quantity->check_count && !flaw->kind; i++) {
        const Rule *rule = &context.quantity->checks[i];
        double holds;
        if (formula_evaluate(rule->holds, &scope, &holds, &(Error){0}) != FORMULA_OK)
            insist_on_needs(context.quantity, rule, &scope, flaw);
        else if (holds == 0)
            break_rule(rule, &scope, FLAW_PHYSICAL_CHECK, flaw);
    }
    const Quantity *quantity = context.quantity;
    note_cross_checks(context, quantity->checks, quantity->check_count, &scope, estimate);
    if (!isnan(context.claimed_dram_peak_gbps))
        values_set(&scope, CLAIMED_DRAM_PEAK, context.claimed_dram_peak_gbps);
    note_cross_checks(context, quantity->cross_checks, quantity->cross_check_count, &scope,
                      estimate);
    values_free(&scope);
    return !flaw->kind;
}

static void drop(Screen *screen, FlawKind kind, const char *reason) {
    bool distrust = kind != FLAW_NOT_RUN;
    if (distrust && !screen->distrust)
        screen->reason = (Flaw){0};
    screen->dropped++;
    screen->distrust = screen->distrust || distrust;
    flaw_set(&screen->reason, kind, "%.*s", (int)strcspn(reason, "\n"), reason);
}

/* `control` is the point at half the work that follows this one, or NULL. */
static void screen_point(Screen *screen, VerifyContext context, const Probe *probe,
                         const Point *point, const Point *control) {
    Outcome outcome = point->result.outcome;
    bool marks_limit = probe->reducer.kind == REDUCER_LIMIT && outcome == OUTCOME_REFUSED;
    ScalingLimits limits = {values_get(context.known, CLOCK_QUANTITY), context.tolerance};
    Flaw flaw = {0};
    if (outcome != OUTCOME_OK && !marks_limit) {
        flaw_set(&flaw, FLAW_NOT_RUN, "%s: %s", OUTCOME_NAMES[outcome], point->result.message);
        drop(screen, flaw.kind, flaw.error.message);
    } else if (point->objection) {
        drop(screen, point->flaw, point->objection);
    } else if (!meets_preconditions(context, point, &flaw) ||
               (probe->by_model && !check_scaling(probe, point, control, limits, &flaw))) {
        drop(screen, flaw.kind, flaw.error.message);
    } else if (point->disturbed) {
        *PUSH(screen->disturbed.items, screen->disturbed.count) = point;
    } else {
        *PUSH(screen->kept.items, screen->kept.count) = point;
        screen->interrupted += point->interrupted;
    }
}

static void screen_observation(Screen *screen, VerifyContext context,
                               const Observation *observation) {
    if (observation->rejection)
        drop(screen, FLAW_NOT_RUN, observation->rejection);
    const Point *end = observation->points + observation->point_count;
    for (const Point *point = observation->points; point < end; point++)
        if (!point->control)
            screen_point(screen, context, observation->action.probe, point,
                         point + 1 < end && point[1].control ? point + 1 : NULL);
}

static void refuse(Estimate *estimate, const Flaw *flaw) {
    estimate->state = ESTIMATE_REFUSED;
    estimate->flaw = flaw->kind;
    text_free(&estimate->account);
    text_add(&estimate->account, "%s", flaw->error.message);
}

static void account_for_dropped(Estimate *estimate, const Screen *screen) {
    const char *reason = screen->reason.error.message;
    if (estimate->from) {
        if (screen->dropped)
            text_add(&estimate->account, "; %zu left out: %s", screen->dropped, reason);
    } else if (screen->distrust) {
        refuse(estimate, &screen->reason);
    } else {
        estimate->flaw = FLAW_NOT_RUN;
        text_add(&estimate->account, "%s", screen->dropped ? reason : "no launch was accepted");
    }
}

/* With nothing clean, what was spoiled still gives a best guess. */
static void reduce_screened(VerifyContext context, const Screen *screen, Estimate *estimate) {
    const Points *disturbed = &screen->disturbed;
    ReduceOptions options = {context.quantity, context.tolerance, context.sustain_s};
    reduce(options, screen->kept.count ? screen->kept : *disturbed, estimate);
    if (!screen->kept.count && estimate->state == ESTIMATE_STABLE)
        estimate->state = ESTIMATE_NOISY;
    if (screen->interrupted)
        text_add(&estimate->account, "; %zu that another process interrupted were dropped",
                 screen->interrupted);
    estimate->disturbed = disturbed->count && estimate->state != ESTIMATE_STABLE;
    if (estimate->disturbed)
        text_add(&estimate->account, "; %s%s", screen->kept.count ? "at some settings " : "",
                 disturbed->items[disturbed->count - 1]->disturbed);
}

bool estimate_covers(const Estimate *estimate, const Action *action) {
    return estimate->probe == action->probe && estimate->planned == (action->attempt > 0);
}

Estimate estimate_from(VerifyContext context, const Action *action,
                       const Observations *observations) {
    const Probe *probe = action->probe;
    Estimate estimate = estimate_begin(probe, action->attempt > 0);
    Screen screen = {0};
    for (size_t i = 0; i < observations->count; i++) {
        if (!estimate_covers(&estimate, &observations->items[i]->action))
            continue;
        observations_add(&estimate.observations, observations->items[i]);
        screen_observation(&screen, context, observations->items[i]);
    }
    Flaw flaw = {0};
    if (quantity_accepts(context.quantity, probe, &flaw.error)) {
        reduce_screened(context, &screen, &estimate);
        account_for_dropped(&estimate, &screen);
        if (estimate.state >= ESTIMATE_NOISY && !is_possible(context, &estimate, &flaw))
            error_prefix(&flaw.error, "%.5g %s fails a physical check", estimate.value,
                         context.quantity->unit->name);
    } else {
        flaw.kind = FLAW_WRONG_PROBE_KIND;
    }
    if (flaw.kind)
        refuse(&estimate, &flaw);
    free(screen.kept.items);
    free(screen.disturbed.items);
    return estimate;
}
