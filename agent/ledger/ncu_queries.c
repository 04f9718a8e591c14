/* Searches the ledger's counters from the latest backwards, and stops at the first run on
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
static Reading look_up(const Ledger *ledger, RunFilter filter, const Counter *counter,
                       json_t *spellings) {
    for (size_t i = ledger->ncu_run_count; i-- > 0 && ledger->ncu_runs[i]->card == ledger->card;) {
        const NcuRun *ncu_run = ledger->ncu_runs[i];
        if (ncu_run->by != BY_PLANNER || ncu_run->tool != filter.tool ||
            ncu_run->is_for_explanation != filter.is_for_explanation ||
            !strings_contain(ncu_run->metrics, string_at(spellings, 0)))
            continue;
        for (size_t j = 0; j < ncu_run->workload_count; j++)
            if (workload_suits(&ncu_run->workloads[j], counter))
                return read_metric(ncu_run, &ncu_run->workloads[j], spellings);
    }
    return (Reading){.value = NAN};
}

Reading quantity_reading(const Ledger *ledger, RunFilter filter, const Quantity *quantity,
                         json_t *spellings) {
    return look_up(ledger, filter, &(Counter){.quantity = quantity->id}, spellings);
}

static const RunFilter FOR_TARGETS = {.tool = COUNT_WITH_NCU};

Reading counter_reading(const Ledger *ledger, const Counter *counter) {
    return look_up(ledger, FOR_TARGETS, counter, counter->spellings);
}

const NcuRun *ledger_ncu_run_for(const Ledger *ledger, const Counter *counter) {
    return counter_reading(ledger, counter).ncu_run;
}

double counted_attribute(const Ledger *ledger, const char *metric) {
    json_t *spellings = json_pack("[s]", metric);
    double value = look_up(ledger, FOR_TARGETS, &(Counter){.is_attribute = true}, spellings).value;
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
