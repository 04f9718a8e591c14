/* A formula's verdict combines the verdicts of its parts, including whether any is a lower bound. A
 * reported quantity's sources are tried in order, and each is tested by claim_checks.c. Either way,
 * the finding names every part or source that was used. */
#include "agent/ledger/derived.h"

#include <math.h>

#include "agent/ledger/claim_checks.h"

/* Which way a formula's value may be wrong, because some of its parts are only lower bounds. */
typedef struct {
    bool may_be_low, may_be_high;
} Bias;

/* Returns how the formula's value would change if one part were 10% higher, or NaN if the formula
 * cannot be evaluated. verify_formula reports that failure itself. */
static double change_if_higher(const Ledger *ledger, const Quantity *quantity, const char *part) {
    Values raised = values_named(&ledger->known, &quantity->mentions);
    values_set(&raised, part, 1.1 * values_get(&raised, part));
    Error unused = {0};
    double change = formula_value(quantity->formula, &raised, NAN, &unused) -
                    formula_value(quantity->formula, &ledger->known, NAN, &unused);
    values_free(&raised);
    return change;
}

static void add_lower_bound(const char *part, double change, Bias *bias, Text *finding) {
    text_add(finding, " %s is only a lower bound", part);
    if (change > 0) {
        bias->may_be_low = true;
        text_add(finding, ", so the result may be too low");
    } else if (change < 0) {
        bias->may_be_high = true;
        text_add(finding, ", so the result may be too high");
    }
    text_add(finding, ".");
}

/* The cause may lie further down, in a part of the part. The depth is limited because a damaged
 * transcript may have quantities that need each other. */
void explain_missing_part(const Ledger *ledger, const char *id, Text *text) {
    enum { MAX_DEPTH = 32 };
    const Conclusion *part = ledger_conclusion_on(ledger, id);
    for (int depth = 0; part && depth < MAX_DEPTH; depth++) {
        const Estimate *lead = part->verdict.lead;
        if (lead && lead->flaw != FLAW_MISSING_INPUT) {
            text_join(text, " ", "The cause lies with %s: %s.", part->quantity->id,
                      text_string(&lead->account));
            return;
        }
        part = ledger_failed_need(ledger, part->quantity);
    }
}

/* Describes one part of the formula in the finding, and returns that part's status. */
static Status add_part(const Ledger *ledger, const Quantity *quantity, const char *id, Bias *bias,
                       Text *finding) {
    const Conclusion *part = ledger_conclusion_on(ledger, id);
    if (!part || part->verdict.status == STATUS_FAILED) {
        text_add(finding, " %s has no value.", id);
        explain_missing_part(ledger, id, finding);
        return STATUS_FAILED;
    }
    text_add(finding, " %s is %s at %.9g.", id, STATUS_NAMES[part->verdict.status],
             values_get(&ledger->known, id));
    if (part->verdict.is_lower_bound)
        add_lower_bound(id, change_if_higher(ledger, quantity, id), bias, finding);
    return part->verdict.status;
}

/* Returns NaN, and adds the cause to the finding, if the formula gives no usable value. */
static double evaluate(const Ledger *ledger, const Quantity *quantity, Text *finding) {
    if (!quantity->needs.count) {
        text_add(finding, " The formula uses no measured quantity, so it cannot give a result.");
        return NAN;
    }
    Error error = {0};
    double value = formula_value(quantity->formula, &ledger->known, NAN, &error);
    if (isfinite(value))
        return value;
    text_add(finding, " The formula gives no finite number: %s.", error.message);
    return NAN;
}

Verdict verify_formula(const Ledger *ledger, const Quantity *quantity) {
    Verdict verdict = {.status = STATUS_VERIFIED, .reason = REASON_DERIVED, .value = NAN};
    Bias bias = {0};
    text_add(&verdict.finding, "The value is worked out as %s.",
             quantity->formula.text ? quantity->formula.text : "a constant");
    for (size_t i = 0; i < quantity->needs.count; i++) {
        Status part = add_part(ledger, quantity, quantity->needs.items[i], &bias, &verdict.finding);
        verdict.status = status_lower(verdict.status, part);
    }
    if (verdict.status == STATUS_FAILED)
        return verdict;
    double value = evaluate(ledger, quantity, &verdict.finding);
    if (isnan(value)) {
        verdict.status = STATUS_FAILED;
        return verdict;
    }
    verdict.value = round_significant(value, SIGNIFICANT_DIGITS);
    verdict.is_lower_bound = bias.may_be_low && !bias.may_be_high;
    return verdict;
}

static bool any_dram_peak_fits_closely(const Ledger *ledger) {
    return dram_peak_fits_closely(ledger, SOURCE_NVML) ||
           dram_peak_fits_closely(ledger, SOURCE_NCU) ||
           dram_peak_fits_closely(ledger, SOURCE_DRIVER);
}

static bool is_credible(const Ledger *ledger, ClaimCheck check, ClaimSource source, double claim) {
    switch (check) {
    case CLAIM_CHECK_RATED_CLOCK:
        return rated_clock_is_credible(ledger, claim / 1e3);
    case CLAIM_CHECK_DRAM_PEAK:
        /* A source far above the measured bandwidth is accepted only if no source is closer. */
        return claim > 0 && dram_peak_is_credible(ledger, source) &&
               (dram_peak_fits_closely(ledger, source) || !any_dram_peak_fits_closely(ledger));
    case CLAIM_CHECK_MEMORY_SIZE:
        return memory_size_is_credible(ledger, claim);
    case CLAIM_CHECK_NONE:
        break;
    }
    return true;
}

static const char *why_not_reported(const Ledger *ledger, const Quantity *quantity) {
    if (!claims_of(ledger, SOURCE_NVML))
        return "no source reports it; NVML (libnvidia-ml.so.1) was not found";
    for (size_t i = 0; i < quantity->reported_by_count; i++)
        if (quantity->reported_by[i].source == SOURCE_SENSORS && !ledger_sensors(ledger))
            return "NVML's sensors were not read while the GPU was under load";
    return "no source reports it";
}

static void explain_choice_of_source(const Ledger *ledger, const Quantity *quantity,
                                     size_t source_count, Verdict *verdict) {
    Text *finding = &verdict->finding;
    text_join(finding, " ", "Timing cannot measure this quantity");
    if (!source_count)
        text_add(finding, ", and %s.", why_not_reported(ledger, quantity));
    else if (source_count == 1)
        text_add(finding, ".");
    else if (verdict->status == STATUS_REPORTED)
        text_add(finding, ", so the first plausible reported value is used.");
    else
        text_add(finding,
                 ". No reported value is plausible, so the first is kept as a best guess.");
}

Verdict verify_reported(const Ledger *ledger, const Quantity *quantity) {
    Verdict verdict = {.status = STATUS_FAILED, .reason = REASON_REPORTED, .value = NAN};
    size_t source_count = 0;
    for (size_t i = 0; i < quantity->reported_by_count; i++) {
        ClaimSource source = quantity->reported_by[i].source;
        double claim = claimed_number(ledger, source, quantity->reported_by[i].name);
        if (isnan(claim))
            continue;
        source_count++;
        bool credible = is_credible(ledger, quantity->claim_check, source, claim);
        text_join(&verdict.finding, " ", "%s gives %.12g%s.", source_title(source),
                  claim * quantity->claim_scale,
                  credible ? "" : ", which contradicts the measurements or NVML's limits");
        /* A later source replaces an earlier one only if it earns a higher status. */
        Status status = credible ? STATUS_REPORTED : STATUS_DISPUTED;
        if (status > verdict.status) {
            verdict.status = status;
            verdict.value = claim * quantity->claim_scale;
        }
    }
    explain_choice_of_source(ledger, quantity, source_count, &verdict);
    return verdict;
}
