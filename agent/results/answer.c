/* Turns the conclusion on a quantity into an answer. Two things can lower the conclusion's status
 * on the way: a counter check that fails, and a unit conversion that needs a less certain clock. */
#include "agent/results/answer.h"

#include <math.h>

#include "agent/analysis/explain.h"
#include "agent/environment/sm_masked.h"
#include "agent/ledger/counter_checks.h"

/* An exact value keeps this many digits when it is converted, which drops only rounding noise. */
enum { EXACT_DIGITS = 14 };

static void explain_user_changes(const Ledger *ledger, const Quantity *quantity, Text *why) {
    const Observations *observations = &ledger_history(ledger, quantity)->observations;
    for (size_t i = 0; i < observations->count; i++) {
        const Observation *observation = observations->items[i];
        if (observation->action.changes.length)
            text_join(why, " ", "In observation %d the user %s.", observation->id,
                      observation->action.changes.data);
    }
}

static void explain_conclusion(const Ledger *ledger, const Conclusion *conclusion,
                               ExplanationDetail detail, Text *why) {
    const Quantity *quantity = conclusion->quantity;
    if (detail == WITH_METHODS)
        verdict_explain(&conclusion->verdict, quantity->unit, why);
    else
        text_join(why, " ", "%s", text_string(&conclusion->verdict.finding));
    explain_user_changes(ledger, quantity, why);
    bool model_took_part = ledger->model.briefing != NULL;
    if (model_took_part && conclusion->by == BY_PLANNER && !conclusion->provisional &&
        quantity->origin != ORIGIN_REPORTED)
        text_join(why, " ", "The built-in planner measured this.");
    if (*conclusion->remark)
        text_join(why, " ", "%s%s", conclusion->by == BY_MODEL ? "The model says: " : "",
                  conclusion->remark);
    if (strings_equal(quantity->id, SM_QUANTITY)) {
        double total = sm_total(ledger, conclusion).count;
        if (!isnan(total))
            text_join(why, " ", "This counts the usable SMs; the GPU has %.0f in all.", total);
    }
}

/* Statuses are ordered from the least to the most trusted. */
static void limit_status(Answer *answer, Status highest) {
    if (answer->status > highest)
        answer->status = highest;
}

static void explain_skipped_rules(const Ledger *ledger, const CounterChecks *checks, Text *why) {
    if (ledger->analysis < FIRST_ANALYSIS_WITH_CODE && checks->ncu_run && !checks->check_count)
        text_join(why, " ", "ncu gave none of the counters that are needed to check %s.",
                  checks->counted->probe->name);
    for (size_t i = 0; i < checks->skipped_count && skipped_rules_are_notable(ledger, checks); i++)
        text_join(why, " ", "It was not checked that %s: %s.", checks->skipped[i].rule->why,
                  checks->skipped[i].reason);
}

static void apply_instruction_check(InstructionCheck check, Answer *answer, Text *why) {
    if (!instruction_check_was_made(check))
        return;
    text_join(why, " ", "%s counted %.0f instructions of all warps in %s",
              counter_tool_title(check.tool), check.counted, check.lead->probe->name);
    if (check.state == COUNT_HOLDS) {
        text_add(why,
                 ", which confirms the %.0f that its timed code accounts for (%.3g%% of them).",
                 check.accounted, 100 * check.accounted / check.counted);
    } else {
        text_add(why, ", but its timed code alone should execute %.0f.", check.accounted);
        limit_status(answer, STATUS_DISPUTED);
    }
}

/* With --ncu or --explain, the counters may show that a probe did not do what it was meant to. */
static void apply_counter_checks(const Ledger *ledger, const Quantity *quantity, Answer *answer,
                                 Text *why) {
    CounterChecks checks = counter_checks_on(ledger, quantity);
    explain_skipped_rules(ledger, &checks, why);
    for (size_t i = 0; i < checks.check_count; i++) {
        const CrossCheck *check = &checks.checks[i];
        text_join(why, " ", "%s's counters for %s ", counter_tool_title(checks.ncu_run->tool),
                  checks.counted->probe->name);
        if (check->holds) {
            text_add(why, "confirm that %s", check->rule->why);
        } else {
            text_add(why, "deny that ");
            cross_check_explain(check, why);
            limit_status(answer, STATUS_DISPUTED);
        }
        text_add(why, ".");
    }
    counter_checks_free(&checks);
    apply_instruction_check(instruction_check_on(ledger, quantity), answer, why);
}

/* A derived quantity is no more certain than its parts, so their counter checks apply to it too, at
 * any depth. `visited` keeps a part that is reached twice from being explained twice. */
static void apply_counter_checks_with_parts(const Ledger *ledger, const Quantity *quantity,
                                            StringList *visited, Answer *answer, Text *why) {
    if (string_list_has(visited, quantity->id))
        return;
    string_list_add(visited, quantity->id);
    for (size_t i = 0; quantity_is_derived(quantity) && i < quantity->needs.count; i++) {
        const Quantity *part = ledger_quantity(ledger, quantity->needs.items[i]);
        if (part && part->origin != ORIGIN_REPORTED)
            apply_counter_checks_with_parts(ledger, part, visited, answer, why);
    }
    apply_counter_checks(ledger, quantity, answer, why);
}

/* A conversion that uses the measured clock is no more certain than it. */
static void inherit_clock_status(const Conclusion *clock, Answer *answer, Text *why) {
    if (!clock || isnan(clock->verdict.value)) {
        text_add(why, ", but that needs the clock, which was not measured.");
        limit_status(answer, STATUS_FAILED);
        return;
    }
    text_add(why, " at the measured %.5g MHz.", clock->verdict.value);
    if (clock->verdict.status < answer->status)
        text_add(why, " The clock's status is %s, so this value has that status too.",
                 STATUS_NAMES[clock->verdict.status]);
    limit_status(answer, clock->verdict.status);
}

static void convert(const Ledger *ledger, const Quantity *quantity, const Unit *to, Answer *answer,
                    Text *why) {
    const Conclusion *clock = ledger_conclusion_on(ledger, CLOCK_QUANTITY);
    bool needs_clock = conversion_needs_clock(quantity->unit, to);
    bool is_exact = !needs_clock && quantity->tolerance == 0 && !quantity_is_derived(quantity);
    text_join(why, " ", "%.9g %s is converted to %s", answer->value, quantity->unit->name,
              to->name);
    /* A chase is a light load, under which the clock may be far above the measured one. */
    double mhz = NAN;
    if (answer->conclusion->analysis >= FIRST_ANALYSIS_WITH_DOUBT)
        mhz = verdict_clock_mhz(&answer->conclusion->verdict);
    if (!needs_clock) {
        text_add(why, ".");
    } else if (!isnan(mhz)) {
        text_add(why, " at the %.5g MHz at which its probes ran.", mhz);
    } else {
        inherit_clock_status(clock, answer, why);
        mhz = clock ? clock->verdict.value : (double)NAN;
    }
    answer->factor = conversion_factor(quantity->unit, to, mhz);
    answer->value = round_significant(answer->value * answer->factor,
                                      is_exact ? EXACT_DIGITS : SIGNIFICANT_DIGITS);
}

Answer answer_by_quantity(const Ledger *ledger, const Target *target, ExplanationDetail detail,
                          Text *why) {
    const Quantity *quantity = target->quantity;
    const Conclusion *conclusion = ledger_conclusion(ledger, quantity);
    const Unit *unit = target->unit;
    if (!unit && quantity)
        unit = quantity->unit;
    Answer answer = {.status = STATUS_FAILED,
                     .value = NAN,
                     .unit = unit ? unit->name : NULL,
                     .factor = 1,
                     .conclusion = conclusion};
    if (!conclusion || !quantity) {
        /* A name that was looked up and not understood has a reason of its own. */
        if (quantity || !target->reason)
            text_join(why, " ", "The run ended before this was measured.");
        return answer;
    }
    answer.status = conclusion->verdict.status;
    answer.value = conclusion->verdict.value;
    explain_conclusion(ledger, conclusion, detail, why);
    StringList visited = {0};
    apply_counter_checks_with_parts(ledger, quantity, &visited, &answer, why);
    string_list_free(&visited);
    if (unit != quantity->unit && answer.status != STATUS_FAILED)
        convert(ledger, quantity, unit, &answer, why);
    if (answer.status != STATUS_FAILED)
        answer.from = quantity->origin == ORIGIN_REPORTED ? ANSWER_FROM_CLAIMS : ANSWER_FROM_TIMING;
    return answer;
}

Answer answer_for(const Ledger *ledger, const Quantity *quantity) {
    Text unused = {0};
    Answer answer =
        answer_by_quantity(ledger, &(Target){.quantity = quantity}, WITHOUT_METHODS, &unused);
    text_free(&unused);
    return answer;
}

bool answer_is_disputed_or_failed(Answer answer) {
    return answer.status == STATUS_DISPUTED || answer.status == STATUS_FAILED;
}

bool answer_is_lower_bound(Answer answer) {
    return answer.conclusion && answer.conclusion->verdict.is_lower_bound;
}

json_t *answer_to_json(Answer answer) {
    return answer.text ? make_string(answer.text) : make_number(answer.value);
}

const Quantity *companion_of(const Ledger *ledger, const Target *target) {
    const char *id = target->quantity ? target->quantity->beside : target->counter.quantity;
    return ledger_quantity(ledger, id);
}
