/* Gathers from the ledger what the verifier needs besides observations, such as the tolerance and
 * the state of the quantities that this one builds on, and picks the verifier for its kind. */
#include "agent/ledger/verdicts.h"

#include <math.h>

#include "agent/ledger/claims.h"
#include "agent/ledger/derived.h"
#include "agent/ledger/ncu_queries.h"

static bool clock_drifts(const Ledger *ledger) {
    const Conclusion *clock = ledger_conclusion_on(ledger, CLOCK_QUANTITY);
    for (size_t i = 0; clock && i < clock->verdict.estimate_count; i++)
        if (fabs(clock->verdict.estimates[i].drift) > clock->quantity->tolerance)
            return clock->verdict.status != STATUS_VERIFIED;
    return false;
}

static bool has_spoiled_need(const Ledger *ledger, const Quantity *quantity) {
    for (size_t i = 0; i < json_array_size(quantity->needs); i++) {
        const Conclusion *need = ledger_conclusion_on(ledger, string_at(quantity->needs, i));
        if (need && need->verdict.status == STATUS_DISPUTED && verdict_is_disturbed(&need->verdict))
            return true;
    }
    return false;
}

static bool is_or_derives_from(const Quantity *asked, const Quantity *quantity) {
    return asked == quantity ||
           (asked && quantity_is_derived(asked) && strings_contain(asked->needs, quantity->id));
}

/* The strictest that a target asks for, else the run's, else its own. Exact stays exact. */
static double tolerance_for(const Ledger *ledger, const Quantity *quantity) {
    double asked = NAN;
    for (size_t i = 0; i < ledger->target_count; i++)
        if (ledger->targets[i].tolerance > 0 &&
            is_or_derives_from(ledger->targets[i].quantity, quantity))
            asked = fmin(asked, ledger->targets[i].tolerance);
    asked = isnan(asked) ? ledger->tolerance : asked;
    return isnan(asked) || quantity->tolerance == 0 ? quantity->tolerance : asked;
}

VerifyContext ledger_verify_context(const Ledger *ledger, const Quantity *quantity) {
    return (VerifyContext){
        .quantity = quantity,
        .tolerance = tolerance_for(ledger, quantity),
        .sustain_s = quantity->pick == PICK_SETTLED ? ledger->sustain_s : 0,
        .architecture = ledger_architecture(ledger),
        .known = &ledger->known,
        .claimed_dram_peak_gbps = dram_peak_gbps(ledger, dram_peak_source(ledger)),
        .wants_template = !ledger->templates_hidden && !quantity->by_model,
        .disturbed_need = has_spoiled_need(ledger, quantity),
        .clock_drifts = quantity->unit->dimension == DIMENSION_RATE && clock_drifts(ledger),
    };
}

static Verdict verify_highest(const Ledger *ledger, const Quantity *quantity) {
    const Conclusion *highest = NULL;
    const char *missing = NULL;
    for (size_t i = 0; i < json_array_size(quantity->needs); i++) {
        const char *id = string_at(quantity->needs, i);
        const Conclusion *part = ledger_conclusion_on(ledger, id);
        if (!part || part->verdict.status == STATUS_FAILED)
            missing = id;
        else if (!highest || part->verdict.value > highest->verdict.value)
            highest = part;
    }
    Verdict verdict = {.status = STATUS_FAILED, .value = NAN};
    if (!highest) {
        text_add(&verdict.finding, "None of its parts was measured.");
        return verdict;
    }
    verdict = verify(ledger_verify_context(ledger, highest->quantity), &highest->cited);
    verdict.status = highest->verdict.status;
    verdict.value = highest->verdict.value;
    text_add(&verdict.finding, " The highest part is %s.", highest->quantity->id);
    if (missing) {
        text_add(&verdict.finding, " %s was not measured, so this is a lower bound.", missing);
        verdict.is_lower_bound = true;
        verdict.status = verdict.status > STATUS_MEASURED ? STATUS_MEASURED : verdict.status;
    }
    return verdict;
}

Verdict ledger_verify(const Ledger *ledger, const Quantity *quantity, const Observations *cited) {
    switch (quantity->origin) {
    case ORIGIN_HIGHEST:
        return verify_highest(ledger, quantity);
    case ORIGIN_FORMULA:
        return verify_formula(ledger, quantity);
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

bool ledger_is_open(const Ledger *ledger, const Target *target) {
    const Conclusion *conclusion = ledger_conclusion(ledger, target->quantity);
    if (target->counter.of_program)
        return !string_in(ledger->profile, "kernel");
    if (target->counter.json && !ledger_ncu_run_for(ledger, &target->counter))
        return true;
    bool wants_conclusion = target->quantity || !target->counter.json;
    return !target->given_up && wants_conclusion && (!conclusion || conclusion->provisional);
}
