#include "agent/results/answer.h"

#include <math.h>

#include "agent/environment/sm_masked.h"
#include "agent/ledger/ncu_queries.h"

static void explain_changes(const Ledger *ledger, const Quantity *quantity, Text *text) {
    for (size_t i = 0; i < ledger->observation_count; i++) {
        const Observation *observation = ledger->observations[i];
        if (observation->action.quantity == quantity && observation->action.changes.length)
            text_join(text, " ", "In observation %d the user %s.", observation->id,
                      observation->action.changes.data);
    }
}

static void explain_conclusion(const Ledger *ledger, const Conclusion *conclusion,
                               ExplanationDetail detail, Text *text) {
    if (detail == WITH_METHODS)
        verdict_explain(&conclusion->verdict, conclusion->quantity->unit, text);
    else
        text_join(text, " ", "%s", text_string(&conclusion->verdict.finding));
    explain_changes(ledger, conclusion->quantity, text);
    if (conclusion->by == BY_PLANNER && ledger->model.briefing && !conclusion->provisional &&
        conclusion->quantity->origin != ORIGIN_REPORTED)
        text_join(text, " ", "The built-in planner measured this.");
    if (*conclusion->remark)
        text_join(text, " ", "%s%s", conclusion->by == BY_MODEL ? "The model says: " : "",
                  conclusion->remark);
    double total = strings_equal(conclusion->quantity->id, SM_QUANTITY)
                       ? sm_total(ledger, conclusion).count
                       : (double)NAN;
    if (!isnan(total))
        text_join(text, " ", "These are the usable SMs; the card has %.0f.", total);
}

static void cap(Answer *answer, Status status) {
    answer->status = status < answer->status ? status : answer->status;
}

/* With --ncu, the counters may show that a probe did not do what it set out to. */
static void hear_testimony(const Ledger *ledger, const Quantity *quantity, Answer *answer,
                           Text *why) {
    CounterChecks counter_checks = counter_checks_on(ledger, quantity);
    if (counter_checks.ncu_run && !counter_checks.check_count)
        text_join(why, " ", "ncu gave no counters to check %s by.",
                  counter_checks.counted->probe->name);
    for (const CrossCheck *check = counter_checks.checks;
         check < counter_checks.checks + counter_checks.check_count; check++) {
        text_join(why, " ", "ncu's counters for %s %s that ", counter_checks.counted->probe->name,
                  check->holds ? "confirm" : "deny");
        if (check->holds) {
            text_add(why, "%s", check->rule->why);
        } else {
            cross_check_explain(check, why);
            cap(answer, STATUS_DISPUTED);
        }
        text_add(why, ".");
    }
    counter_checks_free(&counter_checks);
}

/* What is worked out from others is no surer than they are, however deep they lie. */
static void hear_witness(const Ledger *ledger, const Quantity *quantity, json_t *heard,
                         Answer *answer, Text *why) {
    if (member(heard, quantity->id))
        return;
    json_object_set_new(heard, quantity->id, json_true());
    for (size_t i = 0; quantity_is_derived(quantity) && i < quantity->needs.count; i++) {
        const Quantity *part = ledger_quantity(ledger, quantity->needs.items[i]);
        if (part && part->origin != ORIGIN_REPORTED)
            hear_witness(ledger, part, heard, answer, why);
    }
    hear_testimony(ledger, quantity, answer, why);
}

static void convert(const Ledger *ledger, const Quantity *quantity, const Unit *to, Answer *answer,
                    Text *why) {
    const Conclusion *clock = ledger_conclusion_on(ledger, CLOCK_QUANTITY);
    double mhz = clock ? clock->verdict.value : (double)NAN;
    bool by_clock = conversion_needs_clock(quantity->unit, to);
    bool exact = !by_clock && quantity->tolerance == 0 && !quantity_is_derived(quantity);
    answer->factor = conversion_factor(quantity->unit, to, mhz);
    text_join(why, " ", "%.9g %s is converted to %s", answer->value, quantity->unit->name,
              to->name);
    text_add(why,
             !by_clock    ? "."
             : isnan(mhz) ? " by the clock, which was not measured."
                          : " at the measured %.5g MHz.",
             mhz);
    if (by_clock && clock && !isnan(mhz) && clock->verdict.status < answer->status)
        text_add(why, " That clock is %s, and so this is too.",
                 STATUS_NAMES[clock->verdict.status]);
    if (by_clock)
        cap(answer, clock ? clock->verdict.status : STATUS_FAILED);
    answer->value =
        round_significant(answer->value * answer->factor, exact ? 14 : SIGNIFICANT_DIGITS);
}

Answer answer_by_quantity(const Ledger *ledger, const Target *target, ExplanationDetail detail,
                          Text *why) {
    const Quantity *quantity = target->quantity;
    const Conclusion *conclusion = ledger_conclusion(ledger, quantity);
    const Unit *unit = target->unit ? target->unit : quantity ? quantity->unit : NULL;
    Answer answer = {.status = STATUS_FAILED,
                     .value = NAN,
                     .unit = unit ? unit->name : NULL,
                     .factor = 1,
                     .conclusion = conclusion};
    if (!conclusion || !quantity) {
        if (quantity || !target->reason)
            text_join(why, " ", "The run ended before this was measured.");
        return answer;
    }
    answer.status = conclusion->verdict.status;
    answer.value = conclusion->verdict.value;
    explain_conclusion(ledger, conclusion, detail, why);
    json_t *heard = json_object();
    hear_witness(ledger, quantity, heard, &answer, why);
    json_decref(heard);
    if (unit != quantity->unit && answer.status)
        convert(ledger, quantity, unit, &answer, why);
    answer.source = !answer.status                        ? NULL
                    : quantity->origin == ORIGIN_REPORTED ? "claims"
                                                          : "timing";
    return answer;
}

bool answer_is_lower_bound(Answer answer) {
    return answer.conclusion && answer.conclusion->verdict.is_lower_bound;
}

json_t *answer_to_json(Answer answer) {
    return answer.text ? make_string(answer.text) : make_number(answer.value);
}

Answer answer_for(const Ledger *ledger, const Quantity *quantity) {
    Text unused = {0};
    Answer answer =
        answer_by_quantity(ledger, &(Target){.quantity = quantity}, WITHOUT_METHODS, &unused);
    text_free(&unused);
    return answer;
}

const Quantity *companion_of(const Ledger *ledger, const Target *target) {
    return ledger_quantity(ledger,
                           target->quantity ? target->quantity->beside : target->counter.quantity);
}
