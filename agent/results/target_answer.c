/* Chooses where a target's answer comes from: its quantity, a counter of ncu's, or the profile of
 * the spec's own program. */
#include "agent/results/target_answer.h"

#include <assert.h>
#include <math.h>

#include "agent/ledger/claims.h"
#include "agent/results/ncu_answer.h"
#include "agent/results/program_answer.h"
#include "runtime/base/memory.h"

static Answer answer_with_detail(const Ledger *ledger, const Target *target,
                                 ExplanationDetail detail, Text *why) {
    if (target->reason && *target->reason)
        text_join(why, " ", "%s", target->reason);
    if (target->counter.of_program)
        return answer_by_program(ledger, &target->counter, why);
    Answer answer = answer_by_quantity(ledger, target, detail, why);
    /* The verdict on a reported quantity has already taken ncu's value into account. */
    bool is_reported = target->quantity && target->quantity->origin == ORIGIN_REPORTED;
    if (target->counter.json && !is_reported)
        answer_by_counter(ledger, target, &answer, why);
    return answer;
}

Answer answer_to(const Ledger *ledger, const Target *target, Text *why) {
    if (!why)
        return answer_to_briefly(ledger, target, NULL);
    return answer_with_detail(ledger, target, WITH_METHODS, why);
}

Answer answer_to_briefly(const Ledger *ledger, const Target *target, Text *why) {
    Text unused = {0};
    Answer answer = answer_with_detail(ledger, target, WITHOUT_METHODS, why ? why : &unused);
    text_free(&unused);
    return answer;
}

bool all_answered(const Ledger *ledger) {
    for (size_t i = 0; i < ledger->target_count; i++)
        if (answer_is_disputed_or_failed(answer_to(ledger, &ledger->targets[i], NULL)))
            return false;
    return true;
}

void describe_status_counts(const Ledger *ledger, Text *text) {
    size_t counts[STATUS_VERIFIED + 1] = {0};
    for (size_t i = 0; i < ledger->target_count; i++)
        counts[answer_to(ledger, &ledger->targets[i], NULL).status]++;
    const char *separator = "";
    for (size_t status = COUNT_OF(counts); status-- > 0;) {
        if (!counts[status])
            continue;
        text_add(text, "%s%zu %s", separator, counts[status], STATUS_NAMES[status]);
        separator = ", ";
    }
}

const char *meaning_of_verified(const Ledger *ledger) {
    if (ledger->analysis < FIRST_ANALYSIS_WITH_CODE)
        return "A value is verified if two independent methods agree; a limit is verified if it "
               "launches and one more is refused.";
    return "A value is verified if two independent methods agree, or if its machine code holds "
           "just "
           "the declared instruction and a second timer confirms the time; a limit is verified if "
           "it "
           "launches and one more is refused.";
}

const char *target_definition(const Target *target) {
    if (target->quantity)
        return target->quantity->definition;
    if (!target->counter.json)
        return NULL;
    const char *definition = string_in(target->counter.json, "definition");
    return definition ? definition : "The metric of this name in Nsight Compute.";
}

static void add_if_known(ReportedValues *values, ClaimSource source, const char *name,
                         double value) {
    /* Rounding to 14 digits removes the noise of the unit conversion. */
    if (!isnan(value))
        values->items[values->count++] =
            (ReportedValue){source, name, round_significant(value, 14)};
}

ReportedValues reported_values_of(const Ledger *ledger, const Quantity *quantity, double factor) {
    ReportedValues values = {0};
    static_assert(COUNT_OF(values.items) >= SOURCE_COUNT + MAX_REPORTED_BY, "room for each source");
    if (!quantity)
        return values;
    for (ClaimSource source = 0; source < SOURCE_COUNT; source++)
        add_if_known(&values, source, quantity->claim,
                     factor * claimed_value(ledger, source, quantity));
    for (size_t i = 0; i < quantity->reported_by_count; i++) {
        ReportedBy by = quantity->reported_by[i];
        add_if_known(&values, by.source, by.name,
                     factor * quantity->claim_scale * claimed_number(ledger, by.source, by.name));
    }
    return values;
}
