/* Works out the feedback on an experiment in two steps. It makes an estimate from the search that
 * the experiment belongs to, and asks which status the quantity would get if it were concluded at
 * this moment. */
#include "agent/loop/feedback.h"

#include "agent/analysis/explain.h"
#include "agent/ledger/verdicts.h"

const char *feedback_id(FeedbackKind kind) {
    static const char *const ids[] = {
        [FEEDBACK_NO_ESTIMATE] = "nothing", [FEEDBACK_REFUSED] = "refused",
        [FEEDBACK_NOISY] = "unsteady",      [FEEDBACK_STABLE] = "steady",
        [FEEDBACK_AGREED] = "agreed",       [FEEDBACK_CONFLICT] = "conflict"};
    return ids[kind];
}

static FeedbackKind kind_of(const Verdict *verdict, const Estimate *estimate) {
    if (estimate->state == ESTIMATE_NONE)
        return FEEDBACK_NO_ESTIMATE;
    if (estimate->state == ESTIMATE_REFUSED)
        return FEEDBACK_REFUSED;
    if (estimate->state == ESTIMATE_NOISY)
        return FEEDBACK_NOISY;
    if (verdict->status == STATUS_MEASURED || estimate->probe == verdict->witness.probe)
        return FEEDBACK_STABLE;
    return verdict->status == STATUS_VERIFIED ? FEEDBACK_AGREED : FEEDBACK_CONFLICT;
}

/* The observations that the feedback on one experiment takes into account. */
typedef struct {
    Observations of_quantity, of_search;
} Basis;

static Basis basis_for(const Ledger *ledger, const Observation *observation) {
    const Action *action = &observation->action;
    const Quantity *quantity = action->quantity;
    Basis basis = {0};
    if (quantity_detects_contention(quantity) && !ledger_is_targeted(ledger, quantity)) {
        /* A contention check is repeated throughout a run and describes only the moment at which
         * it ran, so each check is judged alone. */
        observations_add(&basis.of_quantity, observation);
        observations_add(&basis.of_search, observation);
        return basis;
    }
    if (action_is_planned(action))
        basis.of_quantity = ledger_planned_observations(ledger, quantity);
    else
        basis.of_quantity = ledger_current_observations(ledger, quantity);
    basis.of_search = ledger_search_history(ledger, quantity, action->probe, action->attempt);
    return basis;
}

Feedback feedback_on(const Ledger *ledger, const Observation *observation, Text *text) {
    const Action *action = &observation->action;
    const Quantity *quantity = action->quantity;
    Basis basis = basis_for(ledger, observation);
    Verdict verdict = ledger_verify(ledger, quantity, &basis.of_quantity);
    Estimate estimate =
        estimate_from(ledger_verify_context(ledger, quantity), action, &basis.of_search);
    estimate_explain(&estimate, quantity->unit, text);
    if (estimate.value < action->expect_low || estimate.value > action->expect_high)
        text_add(text, " That is outside the expected range of %.5g to %.5g.", action->expect_low,
                 action->expect_high);
    if (estimate.state == ESTIMATE_STABLE && !quantity_has_as_witness(quantity, action->probe))
        text_add(text, " %s", text_string(&verdict.finding));
    Feedback feedback = {kind_of(&verdict, &estimate), estimate.flaw};
    estimate_free(&estimate);
    verdict_free(&verdict);
    observations_free(&basis.of_search);
    observations_free(&basis.of_quantity);
    return feedback;
}
