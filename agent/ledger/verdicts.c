/* Gathers from the ledger what the verifier needs besides observations, such as the tolerance and
 * the state of the quantities that this one builds on, and picks the verifier for its kind. */
#include "agent/ledger/verdicts.h"

#include <math.h>

#include "agent/analysis/doubt.h"
#include "agent/ledger/claims.h"
#include "agent/ledger/derived.h"
#include "agent/ledger/ncu_queries.h"

/* Whether a method saw the core clock drift by more than its tolerance, and no two methods have
 * since confirmed a settled value. */
static bool clock_drifts(const Ledger *ledger) {
    const Conclusion *clock = ledger_conclusion_on(ledger, CLOCK_QUANTITY);
    if (!clock || clock->verdict.status == STATUS_VERIFIED)
        return false;
    return verdict_drifts(&clock->verdict, clock->quantity->tolerance);
}

static bool has_disturbed_need(const Ledger *ledger, const Quantity *quantity) {
    for (size_t i = 0; i < quantity->needs.count; i++) {
        const Conclusion *need = ledger_conclusion_on(ledger, quantity->needs.items[i]);
        if (need && need->verdict.status == STATUS_DISPUTED && verdict_is_disturbed(&need->verdict))
            return true;
    }
    return false;
}

/* Returns the strictest tolerance that a target sets for the quantity. Failing that it returns the
 * run's, and failing that the quantity's own. An exact quantity always stays exact. */
static double tolerance_for(const Ledger *ledger, const Quantity *quantity) {
    if (quantity->tolerance == 0)
        return 0;
    double of_targets = values_get(&ledger->index.tolerances, quantity->id);
    if (!isnan(of_targets))
        return of_targets;
    return isnan(ledger->settings.tolerance) ? quantity->tolerance : ledger->settings.tolerance;
}

/* The witness counts whether or not a conclusion cites it. */
static Witness witness_of(const Ledger *ledger, VerifyContext context) {
    Witness witness = {0};
    if (!quantity_witness(context.quantity))
        return witness;
    Observations planned = ledger_planned_observations(ledger, context.quantity);
    for (size_t i = 0; i < planned.count && !witness.probe; i++) {
        const Action *action = &planned.items[i]->action;
        if (!quantity_has_as_witness(context.quantity, action->probe))
            continue;
        Estimate estimate = estimate_from(context, action, &planned);
        witness = witness_from(context.quantity, &estimate);
        estimate_free(&estimate);
    }
    observations_free(&planned);
    return witness;
}

VerifyContext ledger_verify_context(const Ledger *ledger, const Quantity *quantity) {
    bool follows_clock = ledger->analysis >= FIRST_ANALYSIS_WITH_DOUBT
                             ? quantity->follows_clock
                             : quantity->unit->dimension == DIMENSION_RATE;
    VerifyContext context = {
        .quantity = quantity,
        .tolerance = tolerance_for(ledger, quantity),
        .sustain_s = quantity->pick == PICK_SETTLED
                         ? fmax(ledger->settings.sustain_s, quantity->sustain_s)
                         : 0,
        .architecture = ledger->device.architecture,
        .known = &ledger->known,
        .claimed_dram_peak_gbps = dram_peak_gbps(ledger, dram_peak_source(ledger)),
        .wants_template = !ledger->settings.templates_hidden && !quantity->by_model,
        .disturbed_need = has_disturbed_need(ledger, quantity),
        .clock_drifts = follows_clock && clock_drifts(ledger),
        .analysis = ledger->analysis,
        .disputes = &ledger->disputes,
    };
    context.witness = witness_of(ledger, context);
    return context;
}

/* The verdict takes over the highest part's value and status. That part is verified again only so
 * that the verdict has estimates of its own to show. */
static Verdict verify_highest(const Ledger *ledger, const Quantity *quantity) {
    const Conclusion *highest = NULL;
    const char *missing = NULL, *disputed = NULL;
    for (size_t i = 0; i < quantity->needs.count; i++) {
        const char *id = quantity->needs.items[i];
        const Conclusion *part = ledger_conclusion_on(ledger, id);
        if (!part || part->verdict.status == STATUS_FAILED)
            missing = id;
        else if (!highest || part->verdict.value > highest->verdict.value)
            highest = part;
        if (part && part->verdict.status == STATUS_DISPUTED)
            disputed = id;
    }
    Verdict verdict = {.status = STATUS_FAILED, .reason = REASON_DERIVED, .value = NAN};
    if (!highest) {
        text_add(&verdict.finding,
                 "None of the quantities that this is the highest of was measured.");
        explain_missing_part(ledger, missing, &verdict.finding);
        return verdict;
    }
    verdict = verify(ledger_verify_context(ledger, highest->quantity), &highest->cited);
    verdict.status = highest->verdict.status;
    verdict.reason = REASON_DERIVED;
    verdict.value = highest->verdict.value;
    text_add(&verdict.finding,
             " The value is that of %s, the highest of the quantities that were compared.",
             highest->quantity->id);
    if (disputed && verdict.status != STATUS_DISPUTED &&
        ledger->analysis >= FIRST_ANALYSIS_WITH_DOUBT) {
        text_add(&verdict.finding, " %s is disputed, and may really be higher.", disputed);
        verdict.status = STATUS_DISPUTED;
    }
    if (missing) {
        text_add(&verdict.finding, " %s was not measured, so the value is only a lower bound.",
                 missing);
        verdict.is_lower_bound = true;
        verdict.status = status_lower(verdict.status, STATUS_MEASURED);
    }
    return verdict;
}

/* A derived value that breaks one of its own "checks" has failed. A check that names a quantity
 * which this run has not measured is skipped. In a check, "mhz" is the measured clock. */
static Verdict with_physical_checks(const Ledger *ledger, const Quantity *quantity,
                                    Verdict verdict) {
    if (ledger->analysis < ANALYSIS_WITH_DERIVED_CHECKS)
        return verdict;
    Values scope = values_named(&ledger->known, &quantity->check_names);
    values_set(&scope, "value", verdict.value);
    if (values_have(&ledger->known, CLOCK_QUANTITY))
        values_set(&scope, "mhz", values_get(&ledger->known, CLOCK_QUANTITY));
    for (size_t i = 0; i < quantity->check_count && verdict.status != STATUS_FAILED; i++) {
        CrossCheck check;
        if (!cross_check_apply(&quantity->checks[i], &scope, &check)) {
            Error error = {0};
            if (rule_is_undefined(&quantity->checks[i], &scope, &error))
                text_add(&verdict.finding, " A check was skipped (%s).", error.message);
            continue;
        }
        if (!check.holds) {
            text_add(&verdict.finding, " The value fails a physical check: ");
            cross_check_explain(&check, &verdict.finding);
            text_add(&verdict.finding, ".");
            verdict.status = STATUS_FAILED;
            verdict.reason = REASON_PHYSICAL_CHECK;
            verdict.value = NAN;
            verdict.is_lower_bound = false;
        }
        values_free(&check.named);
    }
    values_free(&scope);
    return verdict;
}

Verdict ledger_verify(const Ledger *ledger, const Quantity *quantity, const Observations *cited) {
    switch (quantity->origin) {
    case ORIGIN_HIGHEST:
        return with_physical_checks(ledger, quantity, verify_highest(ledger, quantity));
    case ORIGIN_FORMULA:
        return with_physical_checks(ledger, quantity, verify_formula(ledger, quantity));
    case ORIGIN_REPORTED:
        return verify_reported(ledger, quantity);
    default:
        return verify(ledger_verify_context(ledger, quantity), cited);
    }
}

Status ledger_status(const Ledger *ledger, const Quantity *quantity, const Observations *cited) {
    Verdict verdict = ledger_verify(ledger, quantity, cited);
    Status status = verdict.status;
    verdict_free(&verdict);
    return status;
}

bool ledger_wants_ncu_for(const Ledger *ledger, const Target *target) {
    return ledger->settings.checks_counters ||
           !string_list_has(&ledger->start.optional, target->name);
}

bool ledger_is_open(const Ledger *ledger, const Target *target) {
    const Conclusion *conclusion = ledger_conclusion(ledger, target->quantity);
    if (target->counter.of_program)
        return !ledger->profile.kernel;
    if (target->counter.json && ledger_wants_ncu_for(ledger, target) &&
        !ledger_ncu_run_for(ledger, &target->counter))
        return true;
    bool wants_conclusion = target->quantity || !target->counter.json;
    return !target->given_up && wants_conclusion && (!conclusion || conclusion->provisional);
}
