/* Turns the ledger's structs into the JSON that evidence.json and the explanation have in common.
 * docs/formats.md describes the keys. */
#include "agent/results/evidence_parts.h"

#include <math.h>

#include "agent/environment/sm_masked.h"
#include "agent/ledger/counter_checks.h"
#include "agent/ledger/ncu_queries.h"
#include "agent/results/model_basis.h"
#include "agent/results/target_answer.h"

static const char *const ANSWER_SOURCE_IDS[] = {[ANSWER_FROM_NOTHING] = NULL,
                                                [ANSWER_FROM_TIMING] = "timing",
                                                [ANSWER_FROM_NCU] = "ncu",
                                                [ANSWER_FROM_CLAIMS] = "claims"};

const char *answer_source_id(AnswerSource source) { return ANSWER_SOURCE_IDS[source]; }

const char *probe_author_id(const Probe *probe) {
    if (probe->by_model)
        return "model";
    return probe->by_user ? "user" : "template";
}

void put_if_known(json_t *object, const char *key, double value, int digits) {
    if (isfinite(value))
        put_number(object, key, round_significant(value, digits));
}

/* An estimate with no value has no launch that passed the checks, and so no assurance. */
void put_assurance(json_t *json, const Estimate *estimate) {
    const Assurance *assurance = &estimate->assurance;
    if (!estimate_has_code_rules(estimate) || !estimate_has_value(estimate))
        return;
    put_string(json, "assurance", ASSURANCE_NAMES[assurance->level]);
    if (assurance->timed.length)
        put_string(json, "timed", assurance->timed.data);
    if (assurance->caveat.length)
        put_string(json, "caveat", assurance->caveat.data);
}

void put_rests_on_model(json_t *json, const Ledger *ledger, const Target *target, Answer answer) {
    if (ledger->analysis >= FIRST_ANALYSIS_WITH_CODE)
        json_object_set_new(json, "rests_on_model",
                            json_boolean(answer_rests_on_model(ledger, target, answer)));
}

json_t *reported_values_to_json(const Ledger *ledger, const Quantity *quantity, double factor) {
    ReportedValues values = reported_values_of(ledger, quantity, factor);
    json_t *list = json_array();
    for (const ReportedValue *each = values.items; each < values.items + values.count; each++)
        json_array_append_new(list,
                              json_pack("{ss ss so}", "source", SOURCE_NAMES[each->source], "name",
                                        each->name, "value", make_number(each->value)));
    return list;
}

static json_t *checks_to_json(const CrossCheck *checks, size_t count) {
    json_t *json = json_array();
    for (size_t i = 0; i < count; i++) {
        const CrossCheck *check = &checks[i];
        json_t *values = json_object();
        for (size_t j = 0; j < check->named.count; j++)
            put_if_known(values, check->named.items[j].name, check->named.items[j].value,
                         ESTIMATE_DIGITS);
        json_array_append_new(json, json_pack("{ss ss sb so}", "why", check->rule->why, "rule",
                                              check->rule->holds.text, "holds", check->holds,
                                              "values", values));
    }
    return json;
}

json_t *cross_checks_to_json(const Verdict *verdict) {
    const Estimate *lead = verdict->lead;
    return lead ? checks_to_json(lead->cross_checks, lead->cross_check_count) : json_array();
}

static json_t *companion_to_json(const Ledger *ledger, const Quantity *quantity) {
    Answer answer = answer_for(ledger, quantity);
    return json_pack("{ss so ss ss}", "quantity", quantity->id, "value", make_number(answer.value),
                     "unit", answer.unit, "status", STATUS_NAMES[answer.status]);
}

void put_related_values(json_t *json, const Ledger *ledger, const Target *target, Answer answer) {
    const Quantity *companion = companion_of(ledger, target);
    if (companion)
        json_object_set_new(json, "beside", companion_to_json(ledger, companion));
    if (answer.conclusion && strings_equal(answer.conclusion->quantity->id, SM_QUANTITY))
        put_number(json, "card_total", sm_total(ledger, answer.conclusion).count);
}

/* ncu's reading for a target that names a metric, with the workload that it was read on. */
static json_t *counter_to_json(const Ledger *ledger, const Counter *counter) {
    Reading reading = counter_reading(ledger, counter);
    bool was_read = reading.spelling && !isnan(reading.value);
    bool has_workload = reading.counted && !counter->is_attribute;
    json_t *json = json_object();
    put_string(json, "metric", was_read ? reading.spelling : counter->metric);
    put_number(json, "value", reading.value);
    put_string(json, "workload", has_workload ? reading.counted->probe->name : NULL);
    return json;
}

static json_t *skipped_rules_to_json(const CounterChecks *checks) {
    json_t *json = json_array();
    for (const SkippedRule *each = checks->skipped; each < checks->skipped + checks->skipped_count;
         each++)
        json_array_append_new(json, json_pack("{ss ss? so}", "why", each->rule->why, "rule",
                                              each->rule->holds.text, "reason",
                                              make_string(each->reason)));
    return json;
}

static json_t *instruction_check_to_json(InstructionCheck check) {
    json_t *json = json_pack("{ss}", "probe", check.lead->probe->name);
    if (!instruction_check_was_made(check)) {
        json_object_set_new(json, "holds", json_null());
        put_string(json, "reason", check.why_unchecked);
        return json;
    }
    json_object_set_new(json, "holds", json_boolean(check.state == COUNT_HOLDS));
    put_string(json, "tool", COUNTER_TOOL_NAMES[check.tool]);
    put_number(json, "counted", check.counted);
    put_number(json, "accounted", check.accounted);
    put_if_known(json, "share_pct", 100 * check.accounted / check.counted, SPREAD_DIGITS);
    return json;
}

void put_counters(json_t *json, const Ledger *ledger, const Target *target) {
    if (target->counter.json && !target->counter.of_program)
        json_object_set_new(json, "counter", counter_to_json(ledger, &target->counter));
    if (!target->quantity)
        return;
    CounterChecks checks = counter_checks_on(ledger, target->quantity);
    if (checks.ncu_run)
        json_object_set_new(json, "counter_checks",
                            checks_to_json(checks.checks, checks.check_count));
    if (checks.ncu_run && checks.check_count && ledger->analysis >= FIRST_ANALYSIS_WITH_CODE)
        put_string(json, "counter_tool", COUNTER_TOOL_NAMES[checks.ncu_run->tool]);
    if (checks.skipped_count)
        json_object_set_new(json, "counter_checks_skipped", skipped_rules_to_json(&checks));
    counter_checks_free(&checks);
    InstructionCheck instructions = instruction_check_on(ledger, target->quantity);
    if (instructions.state != COUNT_NOT_WANTED)
        json_object_set_new(json, "instruction_count", instruction_check_to_json(instructions));
}

json_t *ncu_runs_to_json(const Ledger *ledger) {
    json_t *runs = json_array();
    for (size_t i = 0; i < ledger->ncu_run_count; i++) {
        const NcuRun *ncu_run = ledger->ncu_runs[i];
        json_t *workloads = json_array();
        for (const NcuWorkload *counted = ncu_run->workloads;
             counted < ncu_run->workloads + ncu_run->workload_count; counted++)
            json_array_append_new(workloads, json_pack("{ss so sO?}", "probe", counted->probe->name,
                                                       "parameters",
                                                       values_to_json(&counted->point.parameters),
                                                       "values", counted->values));
        json_t *run = json_pack("{ss sO? so}", "by", ACTOR_NAMES[ncu_run->by], "command",
                                json_object_get(ncu_run->event, "command"), "workloads", workloads);
        if (member(ncu_run->event, "tool"))
            put_string(run, "tool", COUNTER_TOOL_NAMES[ncu_run->tool]);
        if (ncu_run->cupti_problem)
            put_string(run, "cupti_problem", ncu_run->cupti_problem);
        if (ncu_run->problem) {
            put_string(run, "problem", NCU_PROBLEM_NAMES[ncu_run->problem]);
            put_string(run, "message", ncu_run->message);
            put_string(run, "cure", ncu_cure(ncu_run->problem));
        }
        json_array_append_new(runs, run);
    }
    return runs;
}

json_t *program_to_json(const Ledger *ledger) {
    const StringList *command = &ledger->program.command;
    json_t *json =
        json_pack("{so?}", "command", command->count ? string_list_to_json(command) : NULL);
    json_object_update(json, ledger->profile.event);
    json_object_del(json, "event");
    json_object_del(json, "topics");
    return json;
}

json_t *model_to_json(const Ledger *ledger) {
    if (!ledger->model.briefing)
        return json_null();
    TokenUse tokens = ledger_tokens(ledger);
    return json_pack("{sO sO sI sI sI sb sb}", "name",
                     json_object_get(ledger->model.briefing, "model"), "provider",
                     json_object_get(ledger->model.briefing, "provider"), "turns",
                     (json_int_t)ledger->model.turn_count, "input_tokens", (json_int_t)tokens.input,
                     "output_tokens", (json_int_t)tokens.output, "tokens_estimated",
                     tokens.estimated, "templates_hidden", ledger->settings.templates_hidden);
}
