/* Screens a method's points, passes the good ones to reduce.c, and tests the value that comes back.
 * A quantity has three kinds of rule. A point that breaks a precondition is left out. An estimate
 * that breaks a physical check is refused. The outcome of a cross-check is only recorded here, and
 * the verifier decides what it means. */
#include "agent/analysis/check_estimate.h"

#include <math.h>
#include <string.h>

#include "agent/analysis/check_run.h"
#include "agent/analysis/worker_timer.h"
#include "runtime/base/memory.h"

/* An exact quantity's readings are still timed, and are checked to within this fraction. */
static const double TOLERANCE_OF_EXACT_READINGS = 0.03;

/* A method's points, sorted by whether they can be used. */
typedef struct {
    Points kept, disturbed;
    Points sound; /* both of those, in the order in which they ran */
    size_t dropped_points;
    size_t interrupted_repeats; /* that the contention filter removed from the kept points */
    /* Why the first point was dropped. A point that ran and failed a check takes precedence over
     * one that did not run. */
    Flaw first_flaw;
    const char *flawed_listing; /* the code of the point that `first_flaw` is about, or NULL */
    Assurance assurance;        /* of all the kept and disturbed points together */
    size_t assured_points;
    const Point *least_unallocated; /* the smallest launch that ran out of memory, or NULL */
    double enough_bytes; /* of the smallest such launch that met the preconditions, or NaN */
    bool has_pilot;
} Screening;

/* Returns the names that a rule may use, with their values. The probe's parameters are left out,
 * because a parameter with the name of a quantity could otherwise get round a rule. */
static Values scope_for(VerifyContext context, const Point *point) {
    Values scope = values_named(context.known, &context.quantity->mentions);
    for (const char *const *name = POINT_FACT_NAMES; *name; name++)
        values_set(&scope, *name, point_fact(point, *name));
    return scope;
}

static void report_broken_rule(const Rule *rule, const Values *scope, FlawKind kind, Flaw *flaw) {
    CrossCheck check = {.rule = rule, .named = rule_values(rule, scope), .holds = false};
    Text text = {0};
    cross_check_explain(&check, &text);
    flaw_set(flaw, kind, "%s", text.data);
    text_free(&text);
    values_free(&check.named);
}

static bool names_another_quantity(VerifyContext context, const CrossCheck *check) {
    for (size_t i = 0; i < check->named.count; i++)
        if (values_have(context.known, check->named.items[i].name))
            return true;
    return false;
}

/* Records the rule's outcome in the estimate, as evidence for the reader and for the verifier. A
 * physical check is recorded only if it ties the estimate to another quantity. */
static void record_rule(VerifyContext context, const Rule *rule, bool is_cross_check,
                        const Values *scope, Estimate *estimate) {
    CrossCheck check;
    Error error = {0};
    if (!cross_check_apply(rule, scope, &check)) {
        if (rule_is_undefined(rule, scope, &error))
            text_add(&estimate->account, "; a check was skipped (%s)", error.message);
    } else if (is_cross_check || names_another_quantity(context, &check)) {
        *PUSH(estimate->cross_checks, estimate->cross_check_count) = check;
    } else {
        values_free(&check.named);
    }
}

/* A check that names an unmeasured quantity is skipped, unless that quantity is listed in "needs".
 * In that case the estimate cannot be accepted until the quantity is concluded. */
static void require_needed_inputs(const Quantity *quantity, const Rule *rule, const Values *scope,
                                  Flaw *flaw) {
    Values named = rule_values(rule, scope);
    for (size_t i = 0; i < named.count; i++) {
        const char *name = named.items[i].name;
        if (strings_equal(name, "mhz"))
            name = CLOCK_QUANTITY;
        if (isnan(named.items[i].value) && string_list_has(&quantity->needs, name))
            flaw_set(flaw, FLAW_MISSING_INPUT,
                     "%s, but that cannot be checked until %s is concluded", rule->why, name);
    }
    values_free(&named);
}

static void report_unchecked_rule(const Rule *rule, const Values *scope, const Error *error,
                                  Flaw *flaw) {
    Values named = rule_values(rule, scope);
    for (size_t i = 0; i < named.count; i++)
        if (isnan(named.items[i].value))
            flaw_set(flaw, FLAW_MISSING_INPUT,
                     "%s, but that cannot be checked until %s has a value", rule->why,
                     named.items[i].name);
    values_free(&named);
    flaw_set(flaw, FLAW_MISSING_INPUT, "%s, but that cannot be checked: %s", rule->why,
             error->message);
}

/* Frees the scope. */
static bool meets_preconditions_in(VerifyContext context, Values scope, Flaw *flaw) {
    for (size_t i = 0; i < context.quantity->precondition_count && flaw->kind == FLAW_NONE; i++) {
        const Rule *rule = &context.quantity->preconditions[i];
        double holds;
        Error error = {0};
        if (formula_evaluate(rule->holds, &scope, &holds, &error) != FORMULA_OK)
            report_unchecked_rule(rule, &scope, &error, flaw);
        else if (holds == 0)
            report_broken_rule(rule, &scope, FLAW_PRECONDITION, flaw);
    }
    values_free(&scope);
    return flaw->kind == FLAW_NONE;
}

static bool meets_preconditions(VerifyContext context, const Point *point, Flaw *flaw) {
    return meets_preconditions_in(context, scope_for(context, point), flaw);
}

bool point_would_meet_preconditions(VerifyContext context, const Point *point, const char *id,
                                    double value) {
    Values scope = scope_for(context, point);
    values_set(&scope, id, value);
    return meets_preconditions_in(context, scope, &(Flaw){0});
}

/* Returns the bytes of buffers with which a launch like this one would meet the preconditions, or
 * NaN if more memory would not help. */
static double memory_needed(VerifyContext context, const Point *point) {
    enum { MOST_STEPS = 1000 };
    static const char *const GROWING[] = {"footprint", "buffer_bytes", "operations"};
    for (int step = 0; step < MOST_STEPS; step++) {
        Values scope = scope_for(context, point);
        for (size_t i = 0; i < COUNT_OF(GROWING); i++)
            values_set(&scope, GROWING[i], point_fact(point, GROWING[i]) * pow(1.01, step));
        double bytes = values_get(&scope, "buffer_bytes");
        if (meets_preconditions_in(context, scope, &(Flaw){0}))
            return bytes;
    }
    return NAN;
}

/* Checks may also name "value", and "mhz": the clock that the kernel saw, or else the measured one.
 */
static Values scope_for_estimate(VerifyContext context, const Estimate *estimate) {
    Values scope = scope_for(context, estimate->from);
    values_set(&scope, "value", estimate->value);
    double mhz = isnan(estimate->mhz) ? values_get(context.known, CLOCK_QUANTITY) : estimate->mhz;
    if (!isnan(mhz))
        values_set(&scope, "mhz", mhz);
    return scope;
}

static void apply_physical_checks(const Quantity *quantity, const Values *scope, Flaw *flaw) {
    for (size_t i = 0; i < quantity->check_count && flaw->kind == FLAW_NONE; i++) {
        const Rule *rule = &quantity->checks[i];
        CrossCheck check;
        if (!cross_check_apply(rule, scope, &check)) {
            require_needed_inputs(quantity, rule, scope, flaw);
            continue;
        }
        if (!check.holds)
            report_broken_rule(rule, scope, FLAW_PHYSICAL_CHECK, flaw);
        values_free(&check.named);
    }
}

/* A requirement that names "value" tells from a stable result that the hardware is missing, as when
 * matrix products are emulated. */
static void apply_requirements(const Quantity *quantity, const Values *scope, Flaw *flaw) {
    const char *lacking = quantity_lacking(quantity, scope);
    if (lacking)
        flaw_set(flaw, FLAW_ABSENT, "%.*s", (int)strcspn(lacking, "."), lacking);
}

/* Noise can lift a template's peak over its limit. Such an estimate verifies nothing, and is kept
 * as a guess. */
static bool is_too_noisy_to_refuse(VerifyContext context, const Estimate *estimate) {
    return estimate->analysis >= FIRST_ANALYSIS_WITH_DOUBT && estimate->state == ESTIMATE_NOISY &&
           context.quantity->pick == PICK_HIGHEST && !estimate->probe->by_model;
}

/* Also records the outcome of the quantity's cross-checks, which do not affect the answer. */
static bool is_physically_possible(VerifyContext context, Estimate *estimate, Flaw *flaw) {
    if (at_most_or_unknown(estimate->value, 0) || isinf(estimate->value))
        return FLAWED(flaw, FLAW_PHYSICAL_CHECK, "the value must be a finite positive number");
    const Quantity *quantity = context.quantity;
    Values scope = scope_for_estimate(context, estimate);
    if (estimate->state == ESTIMATE_STABLE && estimate->analysis >= FIRST_ANALYSIS_WITH_DOUBT)
        apply_requirements(quantity, &scope, flaw);
    if (!is_too_noisy_to_refuse(context, estimate))
        apply_physical_checks(quantity, &scope, flaw);
    for (size_t i = 0; i < quantity->check_count; i++)
        record_rule(context, &quantity->checks[i], false, &scope, estimate);
    /* The reported value enters the scope last, so that no physical check can depend on it. */
    if (!isnan(context.claimed_dram_peak_gbps))
        values_set(&scope, CLAIMED_DRAM_PEAK, context.claimed_dram_peak_gbps);
    for (size_t i = 0; i < quantity->cross_check_count; i++)
        record_rule(context, &quantity->cross_checks[i], true, &scope, estimate);
    values_free(&scope);
    return flaw->kind == FLAW_NONE;
}

/* Only the first line of the reason is kept, since a compiler's log can be long. */
static void drop_point(Screening *screening, const Point *point, FlawKind kind,
                       const char *reason) {
    if (kind != FLAW_NOT_RUN && screening->first_flaw.kind == FLAW_NOT_RUN)
        screening->first_flaw = (Flaw){0};
    if (screening->first_flaw.kind == FLAW_NONE)
        screening->flawed_listing = point ? point->code.listing : NULL;
    screening->dropped_points++;
    flaw_set(&screening->first_flaw, kind, "%.*s", (int)strcspn(reason, "\n"), reason);
}

static CodeCheck code_check_for(VerifyContext context, const Probe *probe, const Point *point,
                                const Point *control) {
    return (CodeCheck){.quantity = context.quantity,
                       .probe = probe,
                       .point = point,
                       .control = control,
                       .tolerance =
                           context.tolerance > 0 ? context.tolerance : TOLERANCE_OF_EXACT_READINGS,
                       .sm_count = values_get(context.known, SM_QUANTITY),
                       .clock_mhz = values_get(context.known, CLOCK_QUANTITY)};
}

/* A slope's timing is checked between its own two lengths, once all its points are known. */
static bool check_models_timing(VerifyContext context, const CodeCheck *check, Assurance *assurance,
                                Flaw *flaw) {
    const Probe *probe = check->probe;
    ScalingLimits limits = {check->clock_mhz, context.tolerance};
    bool is_timed = reducer_divides(probe->reducer);
    if ((is_timed || !probe->is_held_to_code) &&
        !check_scaling(probe, check->point, check->control, limits, flaw))
        return false;
    return !is_timed || probe->reducer.kind == REDUCER_SLOPE ||
           check_worker_timer(check, assurance, flaw);
}

/* Applies the checks of what the launch ran, and of how a model's probe timed it. */
static bool check_launch(Screening *screening, VerifyContext context,
                         const Observation *observation, const Point *point, const Point *control,
                         Flaw *flaw) {
    const Probe *probe = observation->action.probe;
    CodeCheck check = code_check_for(context, probe, point, control);
    if (observation->analysis < FIRST_ANALYSIS_WITH_CODE || point->result.outcome != OUTCOME_OK)
        return !probe->by_model ||
               check_scaling(probe, point, control,
                             (ScalingLimits){check.clock_mhz, context.tolerance}, flaw);
    Assurance assurance;
    bool ok = check_code(&check, &assurance, flaw) &&
              (!probe->by_model || check_models_timing(context, &check, &assurance, flaw));
    if (ok)
        assurance_merge(&screening->assurance, &assurance, screening->assured_points++ == 0);
    assurance_free(&assurance);
    return ok;
}

static void note_unallocated(Screening *screening, VerifyContext context, const Point *point) {
    double bytes = point_fact(point, "buffer_bytes");
    const Point *least = screening->least_unallocated;
    if (!least || bytes < point_fact(least, "buffer_bytes"))
        screening->least_unallocated = point;
    if (meets_preconditions(context, point, &(Flaw){0}))
        screening->enough_bytes = fmin(screening->enough_bytes, bytes);
}

/* `control` is the point that repeats this one at half the work, or NULL. */
static void screen_point(Screening *screening, VerifyContext context,
                         const Observation *observation, const Point *point, const Point *control) {
    Outcome outcome = point->result.outcome;
    bool refusal_is_a_reading =
        observation->action.probe->reducer.kind == REDUCER_LIMIT && outcome == OUTCOME_REFUSED;
    Flaw flaw = {0};
    if (outcome == OUTCOME_OUT_OF_MEMORY)
        note_unallocated(screening, context, point);
    if (outcome != OUTCOME_OK && !refusal_is_a_reading) {
        flaw_set(&flaw, FLAW_NOT_RUN, "%s: %s", OUTCOME_NAMES[outcome], point->result.message);
        drop_point(screening, point, flaw.kind, flaw.error.message);
    } else if (point->objection) {
        drop_point(screening, point, point->flaw, point->objection);
    } else if (!meets_preconditions(context, point, &flaw) ||
               (!observation->action.is_pilot &&
                !check_launch(screening, context, observation, point, control, &flaw))) {
        drop_point(screening, point, flaw.kind, flaw.error.message);
    } else if (observation->action.is_pilot) {
        screening->has_pilot = true;
    } else if (point->disturbed) {
        *PUSH(screening->disturbed.items, screening->disturbed.count) = point;
        *PUSH(screening->sound.items, screening->sound.count) = point;
    } else {
        *PUSH(screening->kept.items, screening->kept.count) = point;
        *PUSH(screening->sound.items, screening->sound.count) = point;
        screening->interrupted_repeats += point->interrupted;
    }
}

/* A control point comes straight after the point that it checks, and gives no reading itself. */
static void screen_observation(Screening *screening, VerifyContext context,
                               const Observation *observation) {
    if (observation->rejection)
        drop_point(screening, NULL, FLAW_NOT_RUN, observation->rejection);
    for (size_t i = 0; i < observation->point_count; i++) {
        const Point *point = &observation->points[i];
        bool has_control = i + 1 < observation->point_count && point[1].control;
        if (!point->control)
            screen_point(screening, context, observation, point, has_control ? point + 1 : NULL);
    }
}

static void refuse(Estimate *estimate, const Flaw *flaw) {
    estimate->state = ESTIMATE_REFUSED;
    estimate->flaw = flaw->kind;
    text_free(&estimate->account);
    text_add(&estimate->account, "%s", flaw->error.message);
}

static void refuse_for_memory(VerifyContext context, const Screening *screening,
                              Estimate *estimate) {
    enum { MIB = 1 << 20 };
    double refused = point_fact(screening->least_unallocated, "buffer_bytes");
    double needed =
        fmin(memory_needed(context, screening->least_unallocated), screening->enough_bytes);
    Flaw flaw = {0};
    flaw_set(&flaw, FLAW_TOO_LITTLE_MEMORY,
             "too little of the GPU's memory is free. The probe needs at least %.0f MiB, and %.0f "
             "MiB could not be allocated; end other processes that hold memory, and run it again",
             ceil(fmax(refused, needed) / MIB), ceil(refused / MIB));
    refuse(estimate, &flaw);
}

/* If no point is left, the estimate is refused when a point failed a check, and is merely empty
 * when no point ran. */
static void account_for_dropped(VerifyContext context, Estimate *estimate,
                                const Screening *screening) {
    const Flaw *flaw = &screening->first_flaw;
    size_t dropped = screening->dropped_points;
    if (estimate->from) {
        if (dropped)
            text_add(&estimate->account, "; it leaves out %zu launch configuration%s: %s", dropped,
                     plural(dropped), flaw->error.message);
    } else if (screening->least_unallocated && flaw->kind == FLAW_PRECONDITION) {
        refuse_for_memory(context, screening, estimate);
    } else if (dropped && flaw->kind != FLAW_NOT_RUN) {
        refuse(estimate, flaw);
    } else if (screening->has_pilot && !dropped) {
        text_add(&estimate->account, "a first launch only showed how large the real ones must be");
    } else if (screening->least_unallocated) {
        refuse_for_memory(context, screening, estimate);
        estimate->state = ESTIMATE_NONE; /* a smaller launch may still fit */
    } else {
        estimate->flaw = FLAW_NOT_RUN;
        text_add(&estimate->account, "%s", dropped ? flaw->error.message : "no launch succeeded");
    }
}

/* A disturbance only lowers a rate. So if a disturbed launch was faster, the peak is not among the
 * undisturbed ones. */
static bool missed_the_peak(VerifyContext context, const Points *disturbed,
                            const Estimate *estimate) {
    if (context.quantity->pick != PICK_HIGHEST || estimate->analysis < FIRST_ANALYSIS_WITH_DOUBT)
        return false;
    double limit = estimate->value * context.quantity->unit->scale * (1 + context.tolerance / 4);
    for (size_t i = 0; i < disturbed->count; i++)
        if (point_reading(estimate->probe, disturbed->items[i]) > limit)
            return true;
    return false;
}

/* Whether a fit over a sweep has lost one of the settings that it needs. */
static bool lacks_a_setting(const Screening *screening, const Estimate *estimate) {
    ReducerKind kind = estimate->probe->reducer.kind;
    if (estimate->analysis < FIRST_ANALYSIS_WITH_DOUBT ||
        (kind != REDUCER_SLOPE && kind != REDUCER_RISE))
        return false;
    for (size_t i = 0; i < screening->disturbed.count; i++) {
        bool is_kept = false;
        for (size_t j = 0; j < screening->kept.count && !is_kept; j++)
            is_kept = values_equal(&screening->disturbed.items[i]->parameters,
                                   &screening->kept.items[j]->parameters);
        if (!is_kept)
            return true;
    }
    return false;
}

/* If the undisturbed points cannot give a value, all are reduced to give a best guess, but the
 * estimate cannot count as stable. */
static void reduce_screened(VerifyContext context, const Screening *screening, Estimate *estimate) {
    const Points *disturbed = &screening->disturbed;
    bool has_undisturbed = screening->kept.count > 0 && !lacks_a_setting(screening, estimate);
    ReduceOptions options = {context.quantity, context.tolerance, context.sustain_s,
                             context.quantity->step};
    if (quantity_has_as_witness(context.quantity, estimate->probe)) {
        options.tolerance = options.step.least_step = WITNESS_TOLERANCE;
        options.step.is_rough = true;
        options.step.is_averaged = false;
    } else if (context.witness.is_stable) {
        options.step.near_bytes = context.witness.value * context.quantity->unit->scale;
    }
    reduce(options, has_undisturbed ? screening->kept : screening->sound, estimate);
    if (estimate->state == ESTIMATE_STABLE &&
        (!has_undisturbed || missed_the_peak(context, disturbed, estimate)))
        estimate->state = ESTIMATE_NOISY;
    if (screening->interrupted_repeats && estimate_has_value(estimate))
        text_add(&estimate->account,
                 "; it leaves out %zu repeat%s that another process interrupted",
                 screening->interrupted_repeats, plural(screening->interrupted_repeats));
    estimate->disturbed = disturbed->count && estimate->state != ESTIMATE_STABLE;
    if (estimate->disturbed)
        text_add(&estimate->account, "; %s%s", screening->kept.count ? "at some settings " : "",
                 disturbed->items[disturbed->count - 1]->disturbed);
}

/* A slope is checked between the points with the least and the most work. Any other reducer is
 * checked on the point that gave the value. */
static CodeCheck timer_check_for(VerifyContext context, const Estimate *estimate, Points kept) {
    const Point *least = estimate->from, *most = estimate->from;
    if (estimate->probe->reducer.kind != REDUCER_SLOPE)
        return code_check_for(context, estimate->probe, most, NULL);
    for (size_t i = 0; i < kept.count; i++) {
        double operations = point_fact(kept.items[i], "operations");
        if (operations < point_fact(least, "operations"))
            least = kept.items[i];
        if (operations > point_fact(most, "operations"))
            most = kept.items[i];
    }
    return code_check_for(context, estimate->probe, most, least);
}

/* Finishes the comparison with the worker's timer, which for bare code is a second method. Each
 * point of a model's probe that is not a slope has been compared already. */
static bool settle_assurance(VerifyContext context, Estimate *estimate, Points kept, Flaw *flaw) {
    Assurance *assurance = &estimate->assurance;
    const Probe *probe = estimate->probe;
    CodeCheck check = timer_check_for(context, estimate, kept);
    if (probe->by_model && probe->reducer.kind == REDUCER_SLOPE &&
        !check_worker_timer(&check, assurance, flaw))
        return false;
    if (assurance->level == ASSURED_BY_CODE && assurance->is_bare &&
        (probe->by_model || worker_timer_confirms(&check)))
        assurance->level = ASSURED_BY_CODE_AND_TIMER;
    return true;
}

bool estimate_covers(const Estimate *estimate, const Action *action) {
    return estimate->probe == action->probe && estimate->planned == action_is_planned(action);
}

Estimate estimate_from(VerifyContext context, const Action *action,
                       const Observations *observations) {
    const Probe *probe = action->probe;
    Estimate estimate = estimate_begin(probe, action_is_planned(action));
    Screening screening = {.enough_bytes = NAN};
    for (size_t i = 0; i < observations->count; i++) {
        if (!estimate_covers(&estimate, &observations->items[i]->action))
            continue;
        observations_add(&estimate.observations, observations->items[i]);
        screen_observation(&screening, context, observations->items[i]);
        estimate.analysis = observations->items[i]->analysis;
    }
    estimate.assurance = screening.assurance;
    Flaw flaw = {0};
    if (quantity_accepts(context.quantity, probe, &flaw.error)) {
        reduce_screened(context, &screening, &estimate);
        account_for_dropped(context, &estimate, &screening);
        estimate.listing = estimate.from ? estimate.from->code.listing : screening.flawed_listing;
        bool is_sound = estimate_has_value(&estimate) &&
                        (!estimate_has_code_rules(&estimate) ||
                         settle_assurance(context, &estimate, screening.kept, &flaw));
        if (is_sound && !is_physically_possible(context, &estimate, &flaw) &&
            flaw.kind != FLAW_ABSENT)
            error_prefix(&flaw.error, "its result of %.5g %s fails a physical check",
                         estimate.value, context.quantity->unit->name);
    } else {
        flaw.kind = FLAW_WRONG_PROBE_KIND;
    }
    if (flaw.kind != FLAW_NONE)
        refuse(&estimate, &flaw);
    free(screening.kept.items);
    free(screening.disturbed.items);
    free(screening.sound.items);
    return estimate;
}
