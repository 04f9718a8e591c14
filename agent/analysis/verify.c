/* Reaches a verdict in three steps. First, each method's observations become one estimate
 * (check_estimate.c). Second, the estimates are compared (agreement.c), which gives the value and a
 * first status. Third, that status is lowered to "disputed" if a cross-check fails, or if the
 * conditions of the run make the agreement meaningless. Each step adds to the verdict's finding. */
#include "agent/analysis/verify.h"

#include <math.h>

#include "agent/analysis/agreement.h"
#include "agent/analysis/check_code.h"
#include "agent/analysis/doubt.h"
#include "runtime/base/memory.h"

const char *const STATUS_NAMES[] = {
    [STATUS_FAILED] = "failed",     [STATUS_DISPUTED] = "disputed", [STATUS_REPORTED] = "reported",
    [STATUS_MEASURED] = "measured", [STATUS_VERIFIED] = "verified", NULL,
};
ASSERT_NAMES_END_AT(STATUS_NAMES, STATUS_VERIFIED);

const char *reason_id(VerdictReason reason) {
    static const char *const ids[REASON_COUNT] = {
        [REASON_NOT_OBSERVED] = "not_observed",
        [REASON_NO_ESTIMATE] = "no_estimate",
        [REASON_NOISY] = "noisy",
        [REASON_CONFLICT] = "conflict",
        [REASON_CROSS_CHECK_FAILED] = "cross_check_failed",
        [REASON_DISTURBED] = "disturbed",
        [REASON_INPUT_DISTURBED] = "input_disturbed",
        [REASON_INPUT_DISPUTED] = "input_disputed",
        [REASON_WITNESS_DISAGREES] = "witness_disagrees",
        [REASON_GRADUAL_STEP] = "gradual_step",
        [REASON_UNWITNESSED] = "unwitnessed",
        [REASON_CLOCK_DRIFTING] = "clock_drifting",
        [REASON_DRIFTING] = "drifting",
        [REASON_ONE_METHOD] = "one_method",
        [REASON_SAME_METHOD] = "same_method",
        [REASON_UNCHECKED] = "unchecked",
        [REASON_TIMER_AGREED] = "timer_agreed",
        [REASON_UNCONFIRMED] = "unconfirmed",
        [REASON_NOT_HELD] = "not_held",
        [REASON_AGREED] = "agreed",
        [REASON_BRACKETED] = "bracketed",
        [REASON_DERIVED] = "derived",
        [REASON_PHYSICAL_CHECK] = "physical_check",
        [REASON_REPORTED] = "reported",
    };
    return ids[reason];
}

static Status status_for(VerdictReason reason) {
    switch (reason) {
    case REASON_AGREED:
    case REASON_TIMER_AGREED:
    case REASON_BRACKETED:
        return STATUS_VERIFIED;
    case REASON_ONE_METHOD:
    case REASON_SAME_METHOD:
    case REASON_UNCHECKED:
    case REASON_UNCONFIRMED:
    case REASON_NOT_HELD:
    case REASON_UNWITNESSED:
    case REASON_GRADUAL_STEP:
        return STATUS_MEASURED;
    case REASON_NOT_OBSERVED:
    case REASON_NO_ESTIMATE:
        return STATUS_FAILED;
    default:
        return STATUS_DISPUTED;
    }
}

static void decide(Verdict *verdict, VerdictReason reason) {
    verdict->reason = reason;
    verdict->status = status_for(reason);
}

static void describe_overruled(const Quantity *quantity, const Estimate *dissenter, Text *finding) {
    text_add(finding, " %s gives %.5g, ", dissenter->probe->name, dissenter->value);
    if (quantity->pick == PICK_HIGHEST)
        text_add(finding, "which is only a slower way to do the same work.");
    else
        text_add(finding, "and is outvoted by the methods that agree.");
}

static VerdictReason judge_by_timer(VerifyContext context, const Agreement *agreement,
                                    Text *finding) {
    const Probe *probe = agreement->anchor->probe;
    if (probe->reducer.kind == REDUCER_DISTINCT)
        text_add(finding, "The worker's own kernel found the same SMs.");
    else if (context.quantity->unit->dimension == DIMENSION_FREQUENCY)
        text_add(finding, "The worker's own timers confirm the cycles and the time within %.3g%%.",
                 100 * context.tolerance);
    else
        text_add(finding,
                 "The machine code holds just the declared instruction, and the worker's own timer "
                 "confirms the time within the tolerance of %.3g%%.",
                 100 * context.tolerance);
    if (agreement->highest_dissenter)
        describe_overruled(context.quantity, agreement->highest_dissenter, finding);
    return REASON_TIMER_AGREED;
}

static VerdictReason judge_several_methods(VerifyContext context, const Agreement *agreement,
                                           Text *finding) {
    if (context.tolerance == 0)
        text_add(finding, "%zu methods agree exactly.", agreement->methods);
    else
        text_add(finding, "%zu methods agree within %.2g%%, and the tolerance is %.3g%%.",
                 agreement->methods, 100 * agreement->largest_difference, 100 * context.tolerance);
    if (!agreement->has_reviewed && agreement->anchor->probe->by_model &&
        agreement->anchor->assurance.level == ASSURED_BY_SOURCE)
        text_add(finding, " No template checked the model's probes, so this result assumes that "
                          "they do the work that they declare.");
    if (agreement->highest_dissenter)
        describe_overruled(context.quantity, agreement->highest_dissenter, finding);
    return REASON_AGREED;
}

static VerdictReason judge_one_method(VerifyContext context, const Agreement *agreement,
                                      Text *finding) {
    Reducer reducer = agreement->anchor->probe->reducer;
    if (reducer.kind == REDUCER_LIMIT) {
        text_add(finding,
                 "The limit is exact: a launch of this size works, and the driver refuses one "
                 "with one %s more.",
                 reducer.counts_threads ? "thread" : "byte");
        return REASON_BRACKETED;
    }
    if (agreement->summed > 1) {
        const char *cause = agreement->anchor->assurance.level == ASSURED_BY_SOURCE
                                ? "their kernels differ only in names and numbers"
                                : "they time the same instructions";
        text_add(finding,
                 "The probes that agree count as the same method, because %s. So no second method "
                 "confirms the result.",
                 cause);
        return REASON_SAME_METHOD;
    }
    if (agreement->highest_dissenter) {
        text_add(finding, "Only one method reached this rate, so no second method confirms it.");
        describe_overruled(context.quantity, agreement->highest_dissenter, finding);
    } else {
        text_add(finding, "Only one method gave a stable result, so no second method confirms it.");
    }
    return REASON_ONE_METHOD;
}

static VerdictReason judge(VerifyContext context, const Agreement *agreement, Text *finding) {
    const Estimate *anchor = agreement->anchor;
    const Estimate *objector = agreement_objector(context.quantity, agreement);
    if (objector) {
        text_add(finding,
                 "Two methods are in conflict: %s gives %.5g and %s gives %.5g. They differ by "
                 "%g%%, and the tolerance is %.3g%%.",
                 anchor->probe->name, anchor->value, objector->probe->name, objector->value,
                 round_significant(100 * relative_gap(anchor->value, objector->value), 2),
                 100 * context.tolerance);
        return REASON_CONFLICT;
    }
    if (context.wants_template && !agreement->has_reviewed) {
        text_add(finding, "The value comes only from experiments that the model designed. No "
                          "template has confirmed it.");
        return REASON_UNCONFIRMED;
    }
    if (!agreement->methods) {
        text_add(finding,
                 "The value is not verified, because what %s timed could not be checked: %s.",
                 anchor->probe->name, text_string(&anchor->assurance.caveat));
        return REASON_UNCHECKED;
    }
    bool is_confirmed = agreement->methods >= 2 || agreement->timer_confirms;
    if (is_confirmed && context.quantity->pick == PICK_SETTLED && !agreement->load_was_sustained) {
        text_add(finding,
                 "No method sustained the load for %g s, so the value may not have settled.",
                 required_load_s(context.quantity, context.sustain_s));
        return REASON_NOT_HELD;
    }
    if (agreement->methods >= 2)
        return judge_several_methods(context, agreement, finding);
    if (agreement->timer_confirms)
        return judge_by_timer(context, agreement, finding);
    return judge_one_method(context, agreement, finding);
}

/* Another process can only lower a rate, so of disturbed rates the highest is the best guess. */
static bool is_better_guess(VerifyContext context, const Estimate *estimate,
                            const Estimate *other) {
    if (context.analysis >= FIRST_ANALYSIS_WITH_DOUBT && context.quantity->pick == PICK_HIGHEST &&
        estimate->disturbed && other->disturbed)
        return estimate->value > other->value;
    return estimate->spread < other->spread;
}

static const Estimate *best_guess(VerifyContext context, const Verdict *verdict) {
    const Estimate *best = NULL;
    for (size_t i = 0; i < verdict->estimate_count; i++) {
        const Estimate *estimate = &verdict->estimates[i];
        if (estimate->state == ESTIMATE_NOISY &&
            (!best || is_better_guess(context, estimate, best)))
            best = estimate;
    }
    return best;
}

static void conclude_with_no_stable_estimate(VerifyContext context, Verdict *verdict) {
    const Estimate *best = best_guess(context, verdict);
    verdict->lead = best ? best : verdict->estimates;
    verdict->value = best ? best->value : (double)NAN;
    if (best) {
        decide(verdict, REASON_NOISY);
        text_add(&verdict->finding,
                 "No method gave a stable result, so this value is only a best guess.");
    } else if (verdict->estimate_count) {
        decide(verdict, REASON_NO_ESTIMATE);
        text_add(&verdict->finding, "No method gave a usable estimate.");
    } else {
        decide(verdict, REASON_NOT_OBSERVED);
        text_add(&verdict->finding, "No experiment measured this quantity.");
    }
}

static bool has_estimate_for(const Verdict *verdict, const Action *action) {
    for (size_t i = 0; i < verdict->estimate_count; i++)
        if (estimate_covers(&verdict->estimates[i], action))
            return true;
    return false;
}

bool verdict_is_disturbed(const Verdict *verdict) {
    for (size_t i = 0; i < verdict->estimate_count; i++)
        if (verdict->estimates[i].disturbed)
            return true;
    return verdict->witness.is_disturbed;
}

/* An estimate that did not sustain a load has a drift of NaN, and so does not count. */
bool verdict_drifts(const Verdict *verdict, double allowed) {
    for (size_t i = 0; i < verdict->estimate_count; i++)
        if (fabs(verdict->estimates[i].drift) > allowed || verdict->estimates[i].is_unsettled)
            return true;
    return false;
}

double verdict_clock_mhz(const Verdict *verdict) {
    static const double LEAST_NS = 1e5; /* the GPU's timer may tick only once a microsecond */
    double cycles = 0, ns = 0;
    for (size_t i = 0; i < verdict->estimate_count; i++) {
        const Estimate *estimate = &verdict->estimates[i];
        if (estimate->state == ESTIMATE_STABLE || estimate == verdict->lead) {
            cycles += estimate->timed_cycles;
            ns += estimate->timed_ns;
        }
    }
    return ns >= LEAST_NS ? 1e3 * cycles / ns : (double)NAN;
}

bool verdict_rests_on_model(const Verdict *verdict) {
    return verdict->status != STATUS_FAILED && verdict->lead && verdict->lead->probe->by_model;
}

const CrossCheck *verdict_failed_check(const Verdict *verdict) {
    for (size_t i = 0; verdict->lead && i < verdict->lead->cross_check_count; i++)
        if (!verdict->lead->cross_checks[i].holds)
            return &verdict->lead->cross_checks[i];
    return NULL;
}

/* A value that contradicts other measurements is disputed. One that contradicts only a value that
 * the driver or NVML reports keeps its status, because the reported value may be the wrong one. */
static void apply_cross_checks(Verdict *verdict) {
    for (size_t i = 0; i < verdict->lead->cross_check_count; i++) {
        const CrossCheck *check = &verdict->lead->cross_checks[i];
        if (check->holds)
            continue;
        text_add(&verdict->finding, " A cross-check fails: ");
        cross_check_explain(check, &verdict->finding);
        text_add(&verdict->finding, ".");
        if (cross_check_rests_on_claims(check))
            text_add(&verdict->finding, " That check uses a reported value, which may be wrong, "
                                        "so the measurement keeps its status.");
        else
            decide(verdict, REASON_CROSS_CHECK_FAILED);
    }
}

/* The limit is stricter under --sustain, where the user has asked for the settled value. */
static bool is_drifting(VerifyContext context, const Verdict *verdict) {
    double allowed = context.tolerance * (context.sustain_s > 0 ? SETTLED_DRIFT : 1);
    return verdict_drifts(verdict, allowed);
}

static void dispute(Verdict *verdict, VerdictReason reason, const char *cause) {
    decide(verdict, reason);
    text_add(&verdict->finding, " The value is disputed because %s.", cause);
}

static void dispute_for_input(VerifyContext context, Verdict *verdict, const char *input) {
    decide(verdict, context.disturbed_need ? REASON_INPUT_DISTURBED : REASON_INPUT_DISPUTED);
    text_add(&verdict->finding,
             " The value is disputed because it builds on %s, which is disputed. Remove the cause "
             "of that, and measure both again.",
             input);
}

/* A disputed input or a drifting clock affects all methods alike, so their agreement proves
 * nothing. A disturbed or drifting method matters only if no other two methods agree. */
static void apply_run_conditions(VerifyContext context, Verdict *verdict) {
    bool is_verified = verdict->status == STATUS_VERIFIED;
    bool passes_doubt_on = context.analysis >= FIRST_ANALYSIS_WITH_DOUBT;
    const char *input = passes_doubt_on ? disputed_input_of(context, verdict->lead) : NULL;
    if (context.disturbed_need && !passes_doubt_on)
        dispute(verdict, REASON_INPUT_DISTURBED,
                "another process disturbed the measurement of a quantity that it builds on");
    else if (context.clock_drifts)
        dispute(verdict, REASON_CLOCK_DRIFTING,
                "the core clock had not settled, and this rate changes with the clock; "
                "--sustain gives the clock longer");
    else if (input)
        dispute_for_input(context, verdict, input);
    else if (!is_verified && verdict_is_disturbed(verdict))
        dispute(verdict, REASON_DISTURBED,
                "another process disturbed the method that could have confirmed it");
    else if (!is_verified && is_drifting(context, verdict))
        dispute(verdict, REASON_DRIFTING,
                "it was still drifting under load; a longer --sustain gives it time to settle");
}

/* A cache may be full as soon as its step begins. On an H100 the step is read 2% after that. */
static void check_step_is_steep(VerifyContext context, Verdict *verdict) {
    static const double FARTHEST_FROM_FOOT = 1.13;
    const Curve *curve = &verdict->lead->curve;
    if (at_most_or_unknown(curve->step_bytes, FARTHEST_FROM_FOOT * curve->foot_bytes))
        return;
    double foot = curve->foot_bytes / context.quantity->unit->scale;
    verdict->bounds.low = fmin(verdict->bounds.low, foot);
    if (verdict->status == STATUS_VERIFIED)
        decide(verdict, REASON_GRADUAL_STEP);
    text_add(&verdict->finding,
             " The latency rises gradually from %.0f %s on, so the cache may be smaller than this.",
             foot, context.quantity->unit->name);
}

static void apply_witness(VerifyContext context, Verdict *verdict) {
    const Witness *witness = &context.witness;
    if (!witness->probe)
        return;
    check_step_is_steep(context, verdict);
    if (!witness->is_stable) {
        if (verdict->status == STATUS_VERIFIED)
            decide(verdict, REASON_UNWITNESSED);
        text_add(&verdict->finding,
                 " %s found no clear step in the bandwidth, so the step in the latency may have "
                 "another cause than the cache.",
                 witness->probe->name);
        return;
    }
    bool agrees = relative_gap(witness->value, verdict->value) <= WITNESS_TOLERANCE;
    text_add(&verdict->finding, " %s finds that the bandwidth falls near %.9g %s, %s.",
             witness->probe->name, round_significant(witness->value, 3),
             context.quantity->unit->name,
             agrees ? "which confirms that the step is the cache's" : "which is another size");
    if (!agrees)
        decide(verdict, REASON_WITNESS_DISAGREES);
}

/* An unfinished curve has no step of its own, or perhaps only that of half the cache. */
static void guess_from_bounds(VerifyContext context, Verdict *verdict) {
    Bounds bounds = verdict->bounds;
    const Estimate *lead = verdict->lead;
    for (size_t i = 0; i < verdict->estimate_count && !lead->from; i++)
        lead = &verdict->estimates[i];
    if (isnan(bounds.low) || !lead || !lead->from)
        return;
    verdict->lead = lead;
    const Witness *witness = &context.witness;
    bool has_step = witness->value >= bounds.low && witness->value <= bounds.high;
    verdict->value = has_step ? witness->value : bounds.low;
    verdict->is_lower_bound = !has_step;
    decide(verdict, verdict_is_disturbed(verdict) ? REASON_DISTURBED : REASON_NOISY);
    text_free(&verdict->finding);
    text_add(&verdict->finding,
             "No latency curve was finished, so this value is only a best guess.");
}

static void add_settling(VerifyContext context, Verdict *verdict) {
    double held_s = NAN;
    for (size_t i = 0; i < verdict->estimate_count; i++)
        held_s = fmax(held_s, verdict->estimates[i].held_s);
    if (isnan(held_s) || verdict->status != STATUS_VERIFIED)
        return;
    text_add(&verdict->finding, " It had settled after a load of %.2g s. %s", held_s,
             context.sustain_s > 0 ? "Slower warming needs a longer --sustain."
                                   : "Warming over many seconds shows only under --sustain.");
}

static void add_advice(VerifyContext context, Verdict *verdict) {
    if (verdict->status == STATUS_FAILED && verdict_is_disturbed(verdict))
        text_add(&verdict->finding, " Another process was the cause.");
    else if (verdict->status != STATUS_DISPUTED)
        return;
    if (!isnan(verdict->bounds.low))
        text_add(&verdict->finding, " The size lies between %.0f and %.0f %s.", verdict->bounds.low,
                 verdict->bounds.high, context.quantity->unit->name);
    if (verdict_is_disturbed(verdict))
        text_add(&verdict->finding, " Resume the run on an idle GPU.");
    else if (observations_have(&verdict->lead->observations, OUTCOME_OUT_OF_MEMORY))
        text_add(&verdict->finding,
                 " Too little of the GPU's memory was free for larger buffers. End other processes "
                 "that hold memory, and resume the run.");
    else if (verdict->reason == REASON_NOISY && !is_drifting(context, verdict) &&
             context.tolerance > 0)
        text_add(&verdict->finding, " A quieter GPU or a wider --tolerance may settle it.");
}

static void mark_if_lower_bound(VerifyContext context, Verdict *verdict) {
    const Quantity *quantity = context.quantity;
    const Probe *lead = verdict->lead->probe;
    if (lead->by_model && lead->is_held_to_code && probe_reads_rate(lead)) {
        verdict->is_lower_bound = true;
        text_add(&verdict->finding,
                 " The value is a lower bound, because another kernel may reach a higher rate.");
        return;
    }
    for (size_t i = 0; i < quantity->method_count; i++)
        if (strings_equal(quantity->methods[i].probe, verdict->lead->probe->name))
            verdict->is_lower_bound =
                method_is_outdone(&quantity->methods[i], context.architecture);
    if (verdict->is_lower_bound)
        text_add(&verdict->finding,
                 " The value is a lower bound, because sm_%d may have a faster instruction than "
                 "the one that %s uses.",
                 context.architecture, verdict->lead->probe->name);
}

static void conclude_from_agreement(VerifyContext context, const Agreement *agreement,
                                    Verdict *verdict) {
    decide(verdict, judge(context, agreement, &verdict->finding));
    verdict->lead = agreement->anchor;
    if (context.quantity->pick == PICK_HIGHEST)
        verdict->value = agreement->anchor->value;
    else
        verdict->value = agreement->sum / (double)agreement->summed;
    apply_cross_checks(verdict);
    verdict->is_confirmed = verdict->status == STATUS_VERIFIED;
    apply_witness(context, verdict);
    mark_if_lower_bound(context, verdict);
}

Verdict verify(VerifyContext context, const Observations *cited) {
    Verdict verdict = {.witness = context.witness};
    for (size_t i = 0; i < cited->count; i++) {
        const Action *action = &cited->items[i]->action;
        if (!has_estimate_for(&verdict, action) &&
            !quantity_has_as_witness(context.quantity, action->probe))
            *PUSH(verdict.estimates, verdict.estimate_count) =
                estimate_from(context, action, cited);
    }
    Agreement agreement = agreement_find(context, verdict.estimates, verdict.estimate_count);
    verdict.bounds = bounds_from(context, verdict.estimates, verdict.estimate_count);
    if (agreement.anchor) {
        conclude_from_agreement(context, &agreement, &verdict);
    } else {
        conclude_with_no_stable_estimate(context, &verdict);
        guess_from_bounds(context, &verdict);
    }
    if (!status_is_disputed_or_failed(verdict.status))
        apply_run_conditions(context, &verdict);
    add_settling(context, &verdict);
    add_advice(context, &verdict);
    if (context.tolerance > 0 && !isnan(verdict.value))
        verdict.value = round_significant(verdict.value, SIGNIFICANT_DIGITS);
    return verdict;
}

void verdict_free(Verdict *verdict) {
    for (size_t i = 0; i < verdict->estimate_count; i++)
        estimate_free(&verdict->estimates[i]);
    free(verdict->estimates);
    text_free(&verdict->finding);
    *verdict = (Verdict){0};
}
