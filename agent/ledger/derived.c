#include "agent/ledger/derived.h"

#include <math.h>

#include "agent/ledger/claim_checks.h"

/* How a formula's value would change if a part that is a lower bound were higher. */
static double change_with(const Ledger *ledger, const Quantity *quantity, const char *part) {
    Values raised = values_named(&ledger->known, &quantity->mentions);
    values_set(&raised, part, 1.1 * values_get(&raised, part));
    double change = formula_value(quantity->formula, &raised, NAN, &(Error){0}) -
                    formula_value(quantity->formula, &ledger->known, NAN, &(Error){0});
    values_free(&raised);
    return change;
}

typedef struct {
    bool may_be_low, may_be_high;
} Lean;

static void weigh_bound(double change, Lean *lean, Text *finding) {
    lean->may_be_low = lean->may_be_low || change > 0;
    lean->may_be_high = lean->may_be_high || change < 0;
    text_add(finding, " That is a lower bound%s.",
             change > 0   ? ", so this may be too low"
             : change < 0 ? ", so this may be too high"
                          : "");
}

Verdict verify_formula(const Ledger *ledger, const Quantity *quantity) {
    Verdict verdict = {.status = STATUS_VERIFIED, .reason = REASON_DERIVED};
    Lean lean = {0};
    text_add(&verdict.finding, "It is worked out as %s.",
             quantity->formula.text ? quantity->formula.text : "a constant");
    for (size_t i = 0; i < quantity->needs.count; i++) {
        const char *id = quantity->needs.items[i];
        const Conclusion *part = ledger_conclusion_on(ledger, id);
        Status status = part ? part->verdict.status : STATUS_FAILED;
        text_add(&verdict.finding, " %s is %s", id, STATUS_NAMES[status]);
        text_add(&verdict.finding, status ? " at %.9g." : ".", values_get(&ledger->known, id));
        if (part && part->verdict.is_lower_bound)
            weigh_bound(change_with(ledger, quantity, id), &lean, &verdict.finding);
        verdict.status = status < verdict.status ? status : verdict.status;
    }
    verdict.value = formula_value(quantity->formula, &ledger->known, NAN, &(Error){0});
    const char *flaw = !quantity->needs.count     ? "It needs nothing that is measured."
                       : !isfinite(verdict.value) ? "The formula gives no finite number."
                                                  : NULL;
    if (flaw && verdict.status) {
        text_add(&verdict.finding, " %s", flaw);
        verdict.status = STATUS_FAILED;
    }
    verdict.is_lower_bound = verdict.status && lean.may_be_low && !lean.may_be_high;
    verdict.value =
        verdict.status ? round_significant(verdict.value, SIGNIFICANT_DIGITS) : (double)NAN;
    return verdict;
}

static bool any_pins_fit_closely(const Ledger *ledger) {
    return dram_peak_fits_closely(ledger, SOURCE_NVML) ||
           dram_peak_fits_closely(ledger, SOURCE_NCU) ||
           dram_peak_fits_closely(ledger, SOURCE_DRIVER);
}

static bool passes(const Ledger *ledger, ClaimCheck claim_check, ClaimSource source, double claim) {
    switch (claim_check) {
    case CLAIM_CHECK_RATED_CLOCK:
        return rated_clock_is_credible(ledger, claim / 1e3);
    case CLAIM_CHECK_DRAM_PEAK:
        return claim > 0 && dram_peak_is_credible(ledger, source) &&
               (dram_peak_fits_closely(ledger, source) || !any_pins_fit_closely(ledger));
    case CLAIM_CHECK_MEMORY_SIZE:
        return memory_size_is_credible(ledger, claim);
    default:
        return true;
    }
}

static const char *why_unheard(const Ledger *ledger, const Quantity *quantity) {
    if (!claims_of(ledger, SOURCE_NVML))
        return "no source gives it; NVML (libnvidia-ml.so.1) was not found";
    for (size_t i = 0; i < quantity->reported_by_count; i++)
        if (quantity->reported_by[i].source == SOURCE_SENSORS && !ledger_sensors(ledger))
            return "NVML's sensors were not read under load";
    return "no source gives it";
}

Verdict verify_reported(const Ledger *ledger, const Quantity *quantity) {
    Verdict verdict = {.status = STATUS_FAILED, .reason = REASON_REPORTED, .value = NAN};
    size_t heard = 0;
    for (const ReportedBy *reporter = quantity->reported_by;
         reporter < quantity->reported_by + quantity->reported_by_count; reporter++) {
        double claim = claimed_number(ledger, reporter->source, reporter->name);
        if (isnan(claim))
            continue;
        heard++;
        Status status = passes(ledger, quantity->claim_check, reporter->source, claim)
                            ? STATUS_REPORTED
                            : STATUS_DISPUTED;
        text_join(&verdict.finding, " ", "%s gives %.12g%s.", source_title(reporter->source),
                  claim * quantity->claim_scale,
                  status == STATUS_REPORTED
                      ? ""
                      : ", which does not square with the measurements and NVML's limits");
        if (status > verdict.status) {
            verdict.status = status;
            verdict.value = claim * quantity->claim_scale;
        }
    }
    if (verdict.status == STATUS_FAILED)
        text_add(&verdict.finding, "Timing cannot show this, and %s.",
                 why_unheard(ledger, quantity));
    else if (heard == 1)
        text_add(&verdict.finding, " Timing cannot show this.");
    else
        text_add(&verdict.finding, " Timing cannot show this, so the first that %s.",
                 verdict.status == STATUS_REPORTED ? "can be true stands"
                                                   : "was asked is kept, for want of better");
    return verdict;
}
