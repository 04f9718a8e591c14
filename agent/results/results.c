/* Builds results.json from the ledger: one number or null for each target. */
#include "agent/results/results.h"

#include "agent/results/explanation.h"
#include "agent/results/target_answer.h"

json_t *results_to_json(const Ledger *ledger, bool explain) {
    json_t *results = json_object();
    for (size_t i = 0; i < ledger->target_count; i++)
        json_object_set_new(results, ledger->targets[i].name,
                            answer_to_json(answer_to(ledger, &ledger->targets[i], NULL)));
    if (explain && !json_object_get(results, EXPLANATION_KEY))
        json_object_set_new(results, EXPLANATION_KEY, explanation_to_json(ledger));
    return results;
}
