/* Chooses where a target's answer comes from: its quantity, a counter of ncu's, or the profile of
 * the spec's own program. */
#include "agent/results/target_answer.h"

#include "agent/results/ncu_answer.h"
#include "agent/results/program_answer.h"

static Answer answer_with_detail(const Ledger *ledger, const Target *target,
                                 ExplanationDetail detail, Text *why) {
    Text unheard = {0};
    why = why ? why : &unheard;
    if (target->reason && *target->reason)
        text_join(why, " ", "%s", target->reason);
    bool of_program = target->counter.of_program;
    Answer answer = of_program ? answer_by_program(ledger, &target->counter, why)
                               : answer_by_quantity(ledger, target, detail, why);
    if (target->counter.json && !of_program &&
        !(target->quantity && target->quantity->origin == ORIGIN_REPORTED))
        answer_by_counter(ledger, target, &answer, why);
    text_free(&unheard);
    return answer;
}

Answer answer_to(const Ledger *ledger, const Target *target, Text *why) {
    return answer_with_detail(ledger, target, WITH_METHODS, why);
}

Answer answer_to_briefly(const Ledger *ledger, const Target *target, Text *why) {
    return answer_with_detail(ledger, target, WITHOUT_METHODS, why);
}

bool all_answered(const Ledger *ledger) {
    for (size_t i = 0; i < ledger->target_count; i++)
        if (answer_to(ledger, &ledger->targets[i], NULL).status <= STATUS_DISPUTED)
            return false;
    return true;
}
