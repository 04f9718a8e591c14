/* Searches the ledger's runs of ncu from the latest backwards, and stops at the first run on
 * another GPU. Only the planner's runs give values, so a model's choice of workload cannot change a
 * result. */
#include "agent/ledger/ncu_queries.h"

#include <math.h>

/* Whether the counter is meant to be read on this workload. */
static bool workload_suits(const NcuWorkload *workload, const Counter *counter) {
    if (counter->is_attribute)
        return true;
    if (workload->quantity)
        return strings_equal(workload->quantity->id, counter->quantity);
    return strings_equal(workload->probe->name, counter->probe) &&
           values_agree_with(&workload->point.parameters, counter->parameters);
}

/* Reads the first of the spellings for which ncu gave a value. */
static Reading read_metric(const NcuRun *ncu_run, const NcuWorkload *workload, json_t *spellings) {
    Reading reading = {.value = NAN, .ncu_run = ncu_run, .counted = workload};
    for (size_t i = 0; i < json_array_size(spellings) && isnan(reading.value); i++) {
        reading.spelling = string_at(spellings, i);
        reading.value = number_in(workload->values, reading.spelling);
    }
    reading.unit = string_in(json_object_get(ncu_run->event, "units"), reading.spelling);
    return reading;
}

/* Finds the latest run that asked for the metric on a workload that suits the counter. `spellings`
 * lists the names that different versions of ncu have for the metric. */
static Reading look_up(const Ledger *ledger, const Counter *counter, json_t *spellings) {
    for (size_t i = ledger->ncu_run_count; i-- > 0 && ledger->ncu_runs[i]->card == ledger->card;) {
        const NcuRun *ncu_run = ledger->ncu_runs[i];
        if (ncu_run->by != BY_PLANNER ||
            !strings_contain(ncu_run->metrics, string_at(spellings, 0)))
            continue;
        for (size_t j = 0; j < ncu_run->workload_count; j++)
            if (workload_suits(&ncu_run->workloads[j], counter))
                return read_metric(ncu_run, &ncu_run->workloads[j], spellings);
    }
    return (Reading){.value = NAN};
}

Reading counter_reading(const Ledger *ledger, const Counter *counter) {
    return look_up(ledger, counter, counter->spellings);
}

const NcuRun *ledger_ncu_run_for(const Ledger *ledger, const Counter *counter) {
    return counter_reading(ledger, counter).ncu_run;
}

double counted_attribute(const Ledger *ledger, const char *metric) {
    json_t *spellings = json_pack("[s]", metric);
    double value = look_up(ledger, &(Counter){.is_attribute = true}, spellings).value;
    json_decref(spellings);
    return value;
}

const NcuRun *ledger_ncu_refusal(const Ledger *ledger) {
    for (size_t i = ledger->ncu_run_count;
         i-- > 0 && ledger->ncu_runs[i]->resume_count == ledger->resume_count;)
        if (ledger->ncu_runs[i]->problem == NCU_MISSING ||
            ledger->ncu_runs[i]->problem == NCU_NO_PERMISSION)
            return ledger->ncu_runs[i];
    return NULL;
}

CounterChecks counter_checks_on(const Ledger *ledger, const Quantity *quantity) {
    CounterChecks counter_checks = {0};
    if (!ledger->settings.checks_counters)
        return counter_checks;
    Values scope = {0};
    const char *name;
    json_t *spellings;
    json_object_foreach(quantity->counter_rules.metrics, name, spellings) {
        Reading reading = look_up(ledger, &(Counter){.quantity = quantity->id}, spellings);
        counter_checks.ncu_run = reading.ncu_run;
        counter_checks.counted = reading.counted;
        if (!isnan(reading.value))
            values_set(&scope, name, reading.value);
    }
    for (const char *const *fact = POINT_FACT_NAMES; counter_checks.counted && *fact; fact++)
        values_set(&scope, *fact, point_fact(&counter_checks.counted->point, *fact));
    for (size_t i = 0; counter_checks.counted && i < quantity->counter_rules.rule_count; i++) {
        CrossCheck *check = &counter_checks.checks[counter_checks.check_count];
        if (cross_check_apply(&quantity->counter_rules.rules[i], &scope, check))
            counter_checks.check_count++;
    }
    values_free(&scope);
    return counter_checks;
}

void counter_checks_free(CounterChecks *counter_checks) {
    for (size_t i = 0; i < counter_checks->check_count; i++)
        values_free(&counter_checks->checks[i].named);
}
