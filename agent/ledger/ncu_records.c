/* Reads a Counter from its JSON, which it keeps and borrows from, and frees the records of ncu. */
#include "agent/ledger/ncu_records.h"

#include "runtime/base/memory.h"

enum { MAX_SPELLINGS = 16 };

const char *const COUNTER_TOOL_NAMES[] = {
    [COUNT_WITH_NCU] = "ncu", [COUNT_WITH_CUPTI] = "cupti", NULL};
ASSERT_NAMES_END_AT(COUNTER_TOOL_NAMES, COUNT_WITH_CUPTI);

const char *counter_tool_title(CounterTool tool) {
    return tool == COUNT_WITH_CUPTI ? "CUPTI" : "ncu";
}

bool counter_read(json_t *json, Counter *counter, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    *counter = (Counter){
        .json = json_incref(json),
        .metric = field_string(fields, "metric"),
        .spellings = field_strings(fields, "spellings", MAX_SPELLINGS),
        .quantity = field_string_or(fields, "quantity", NULL),
        .probe = field_string_or(fields, "probe", NULL),
        .parameters = field_object(fields, "parameters"),
        .load = field_string_or(fields, "load", ""),
        .expected = formula_field(fields, "expected", NULL),
        .is_attribute = field_flag(fields, "attribute"),
        .of_program = field_flag(fields, "of_program"),
        .claim = field_string_or(fields, "claim", NULL),
    };
    return !error_is_set(error);
}

void counter_free(Counter *counter) {
    json_decref(counter->json);
    *counter = (Counter){0};
}

void ncu_run_free(NcuRun *ncu_run) {
    for (size_t i = 0; i < ncu_run->workload_count; i++)
        point_free(&ncu_run->workloads[i].point);
    free(ncu_run->workloads);
    json_decref(ncu_run->event);
    free(ncu_run);
}
