/* Explains an estimate by naming its probe and who wrote it, then giving its value, the reducer's
 * account of it, and what could not be checked. A verdict is explained by its estimates in turn,
 * followed by the finding that the verifier wrote. */
#include "agent/analysis/explain.h"

static void describe_probe(const Estimate *estimate, Text *text) {
    const Probe *probe = estimate->probe;
    text_join(text, " ", "%s (", probe->name);
    if (probe->by_model)
        text_add(text, "written by a model: ");
    if (probe->edited)
        text_add(text, "edited by the user: ");
    else if (!probe->by_model && !estimate->planned)
        text_add(text, "with a model's parameters: ");
    text_add(text, "%s)", probe->summary);
}

void estimate_explain(const Estimate *estimate, const Unit *unit, Text *text) {
    describe_probe(estimate, text);
    if (estimate_has_value(estimate)) {
        text_add(text, " gives %.9g", round_significant(estimate->value, SIGNIFICANT_DIGITS));
        if (!strings_equal(unit->name, "count"))
            text_add(text, " %s", unit->name);
        if (estimate->state == ESTIMATE_NOISY)
            text_add(text, ", but the result is not stable");
    } else if (estimate->state == ESTIMATE_REFUSED) {
        text_add(text, " is refused");
    } else {
        text_add(text, " gives no value");
    }
    text_add(text, ": %s.", text_string(&estimate->account));
    const Assurance *assurance = &estimate->assurance;
    if (!estimate_has_value(estimate))
        return;
    if (estimate->probe->by_model && assurance->timed.length)
        text_add(text, " It timed %s.", assurance->timed.data);
    /* That a template's code is unreadable is said once for the whole run. */
    bool is_said_elsewhere = assurance->level != ASSURED_BY_NOTHING && estimate->from &&
                             estimate->from->code.state == CODE_UNREADABLE;
    if (assurance->caveat.length && !is_said_elsewhere)
        text_add(text, " %s: %s.",
                 assurance->level == ASSURED_BY_NOTHING ? "It cannot verify the value" : "Note",
                 assurance->caveat.data);
}

/* Where some method has a value, those that another process left with none share one sentence. */
void verdict_explain(const Verdict *verdict, const Unit *unit, Text *text) {
    bool has_value = verdict->lead && estimate_has_value(verdict->lead);
    Text thwarted = {0};
    for (size_t i = 0; i < verdict->estimate_count; i++) {
        const Estimate *estimate = &verdict->estimates[i];
        if (has_value && estimate->disturbed && estimate->state == ESTIMATE_NONE)
            text_join(&thwarted, " and ", "%s", estimate->probe->name);
        else
            estimate_explain(estimate, unit, text);
    }
    if (thwarted.length)
        text_join(text, " ", "Another process kept %s from giving a value.", thwarted.data);
    text_free(&thwarted);
    text_join(text, " ", "%s", text_string(&verdict->finding));
}
