#include "agent/ledger/ncu_queries.h"

#include <math.h>

/* Finds the latest workload that was counted for one of `spellings`, and that `counter` would have.
 */
static Reading look_up(const Ledger *ledger, const Counter *counter, json_t *spellings) {
    for (size_t i = ledger->counting_count;
         i-- > 0 && ledger->countings[i]->card == ledger->card;) {
        const Counting *counting = ledger->countings[i];
        if (counting->by != BY_PLANNER ||
            !strings_contain(counting->metrics, string_at(spellings, 0)))
            continue;
        for (const Counted *counted = counting->workloads;
             counted < counting->workloads + counting->workload_count; counted++) {
            bool fits = counter->is_attribute ||
                        (counted->quantity ? strings_equal(counted->quantity->id, counter->quantity)
                                           : strings_equal(counted->probe->name, counter->probe) &&
                                                 values_agree_with(&counted->point.parameters,
                                                                   counter->parameters));
            if (!fits)
                continue;
            Reading reading = {NAN, NULL, NULL, counting, counted};
            for (size_t j = 0; j < json_array_size(spellings) && isnan(reading.value); j++) {
                reading.spelling = string_at(spellings, j);
                reading.value = number_in(counted->values, reading.spelling);
            }
            reading.unit = string_in(json_object_get(counting->event, "units"), reading.spelling);
            return reading;
        }
    }
    return (Reading){.value = NAN};
}

Reading counter_reading(const Ledger *ledger, const Counter *counter) {
    return look_up(ledger, counter, counter->spellings);
}

const Counting *ledger_counting_for(const Ledger *ledger, const Counter *counter) {
    return counter_reading(ledger, counter).counting;
}

double counted_attribute(const Ledger *ledger, const char *metric) {
    json_t *spellings = json_pack("[s]", metric);
    double value = look_up(ledger, &(Counter){.is_attribute = true}, spellings).value;
    json_decref(spellings);
    return value;
}

const Counting *ledger_ncu_refusal(const Ledger *ledger) {
    for (size_t i = ledger->counting_count;
         i-- > 0 && ledger->countings[i]->sitting == ledger->sitting;)
        if (ledger->countings[i]->problem == NCU_MISSING ||
            ledger->countings[i]->problem == NCU_NO_PERMISSION)
            return ledger->countings[i];
    return NULL;
}

Testimony testimony_on(const Ledger *ledger, const Quantity *quantity) {
    Testimony testimony = {0};
    Values scope = {0};
    const char *name;
    json_t *spellings;
    json_object_foreach(ledger->wants_witnesses ? quantity->witness.metrics : NULL, name,
                        spellings) {
        Reading reading = look_up(ledger, &(Counter){.quantity = quantity->id}, spellings);
        testimony.counting = reading.counting;
        testimony.counted = reading.counted;
        if (!isnan(reading.value))
            values_set(&scope, name, reading.value);
    }
    for (const char *const *fact = POINT_FACT_NAMES; testimony.counted && *fact; fact++)
        values_set(&scope, *fact, point_fact(&testimony.counted->point, *fact));
    for (size_t i = 0; testimony.counted && i < quantity->witness.rule_count; i++)
        testimony.check_count += cross_check_apply(&quantity->witness.rules[i], &scope,
                                                   &testimony.checks[testimony.check_count]);
    values_free(&scope);
    return testimony;
}

void testimony_free(Testimony *testimony) {
    for (size_t i = 0; i < testimony->check_count; i++)
        values_free(&testimony->checks[i].named);
}
