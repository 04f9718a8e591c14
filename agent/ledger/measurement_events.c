/* Applies the events that record experiments and what was concluded from them. These events carry
 * raw kernel output. It is checked, filtered for contention and verified here, each time that it is
 * applied, so a replay works every result out again and does not trust the recorded values. */
#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/ledger/events.h"
#include "agent/ledger/index.h"
#include "agent/ledger/verdicts.h"
#include "runtime/base/memory.h"
#include "runtime/ncu/capture.h"

static const Probe *event_probe(const Ledger *ledger, Fields fields) {
    const char *name = field_string(fields, "probe");
    const Probe *probe = ledger_probe(ledger, name);
    if (!probe)
        error_set(fields.error, "no earlier event defines the probe %.80s", name);
    return probe;
}

static void check_id(const Ledger *ledger, Fields fields) {
    int64_t id = field_integer(fields, "id", 1, INT32_MAX);
    if ((size_t)id != ledger->observation_count + 1)
        error_set(fields.error, "its \"id\" is %lld, but the next observation must have the id %zu",
                  (long long)id, ledger->observation_count + 1);
}

/* An action waits in `pending` for its observation. If the run was killed in between, that never
 * comes, and the next action replaces it. */
void apply_action(Ledger *ledger, Fields fields) {
    check_id(ledger, fields);
    observation_free(ledger->pending);
    Observation *observation = ledger->pending = NEW(Observation);
    observation->id = (int)ledger->observation_count + 1;
    observation->card = ledger->card;
    observation->analysis = ledger->analysis;
    observation->resume_count = ledger->resume_count;
    observation->under_mps = ledger->device.under_mps;
    observation->action.quantity = event_quantity(ledger, fields);
    observation->action.probe = event_probe(ledger, fields);
    if (observation->action.probe && action_read(fields, &observation->action))
        values_from_json(field_object(fields, "inputs"), &observation->inputs, fields.error);
}

void apply_observation(Ledger *ledger, Fields fields) {
    Observation *observation = ledger->pending;
    check_id(ledger, fields);
    if (!observation) {
        error_set(fields.error, "there is no \"action\" event before it");
        return;
    }
    const char *rejection = field_string_or(fields, "rejection", NULL);
    observation->rejection = rejection ? copy_string(rejection) : NULL;
    /* Each value of a sweep may be followed by a control point. */
    json_t *points = field_array(fields, "points", 2 * MAX_SWEEP);
    for (size_t i = 0; i < json_array_size(points) && !error_is_set(fields.error); i++)
        point_read(json_array_get(points, i), observation,
                   PUSH(observation->points, observation->point_count), fields.error);
    if (error_is_set(fields.error))
        return;
    *PUSH(ledger->observations, ledger->observation_count) = observation;
    index_add_observation(ledger);
    ledger->pending = NULL;
    contention_observe(&ledger->contention, ledger->observations, ledger->observation_count);
}

/* A "verdict" event is the feedback that was given after an observation. It is kept only for
 * reports, and no result depends on it, so one that is malformed or out of place is ignored. */
void apply_verdict(Ledger *ledger, Fields fields) {
    if (!ledger->observation_count)
        return;
    Observation *last = ledger->observations[ledger->observation_count - 1];
    const char *word = string_in(fields.object, "verdict");
    const char *text = string_in(fields.object, "text");
    if (!last->verdict && word && text && number_in(fields.object, "observation") == last->id)
        last->verdict = format_string("%s. %s", word, text);
}

/* A launch under ncu is checked like any other point, and its counters are used only if it passes.
 */
static void read_ncu_workload(const Ledger *ledger, Fields fields, NcuRun *ncu_run) {
    /* point_read takes the probe and its inputs from an observation, but this launch has none. */
    Observation context = {.action.probe = event_probe(ledger, fields), .inputs = ledger->known};
    const Quantity *quantity = field(fields, "quantity") ? event_quantity(ledger, fields) : NULL;
    if (!context.action.probe)
        return;
    NcuWorkload *counted = PUSH(ncu_run->workloads, ncu_run->workload_count);
    *counted = (NcuWorkload){.quantity = quantity, .probe = context.action.probe};
    if (point_read(fields.object, &context, &counted->point, fields.error) &&
        point_is_sound(&counted->point))
        counted->values = field_object(fields, "values");
}

void apply_counters(Ledger *ledger, Fields fields) {
    NcuRun *ncu_run = *PUSH(ledger->ncu_runs, ledger->ncu_run_count) = NEW(NcuRun);
    *ncu_run = (NcuRun){
        .event = json_incref(fields.object),
        .by = (Actor)field_choice(fields, "by", ACTOR_NAMES, -1),
        .tool = (CounterTool)field_choice(fields, "tool", COUNTER_TOOL_NAMES, COUNT_WITH_NCU),
        .is_for_explanation = field_flag(fields, "for_explanation"),
        .cupti_problem = field_string_or(fields, "cupti_problem", NULL),
        .card = ledger->card,
        .resume_count = ledger->resume_count,
        .problem = (NcuProblem)field_choice(fields, "problem", NCU_PROBLEM_NAMES, NCU_FINE),
        .message = field_string_or(fields, "message", ""),
        .metrics = field_strings(fields, "metrics", SIZE_MAX),
    };
    json_t *workloads = field_array(fields, "workloads", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(workloads) && !error_is_set(fields.error); i++)
        read_ncu_workload(ledger, fields_of(json_array_get(workloads, i), NULL, fields.error),
                          ncu_run);
}

void apply_profile(Ledger *ledger, Fields fields) {
    program_profile_read(fields, &ledger->profile);
}

/* Lists each cited observation once. Ids mostly come in rising order, and an id above all earlier
 * ones cannot be a duplicate, so the list is searched only for the others. */
static Observations read_citations(const Ledger *ledger, Fields fields) {
    Observations cited = {0};
    int highest_id = 0;
    json_t *ids = field_array(fields, "observations", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const Observation *observation =
            ledger_observation(ledger, json_integer_value(json_array_get(ids, i)));
        if (!observation || observation->card != ledger->card)
            error_set(
                fields.error,
                "it cites an observation that does not exist, or that was made on another GPU");
        else if (observation->id > highest_id || !observations_hold(&cited, observation))
            observations_add(&cited, observation);
        if (observation && observation->id > highest_id)
            highest_id = observation->id;
    }
    return cited;
}

static void note_dispute(Disputes *disputes, const Quantity *quantity, const Verdict *verdict) {
    values_remove(&disputes->at_least, quantity->id);
    values_remove(&disputes->at_most, quantity->id);
    if (verdict->status != STATUS_DISPUTED)
        return;
    Bounds bounds = verdict->witness.probe ? verdict->bounds : (Bounds){NAN, NAN};
    values_set(&disputes->at_least, quantity->id, bounds.low);
    values_set(&disputes->at_most, quantity->id, bounds.high);
}

void apply_conclusion(Ledger *ledger, Fields fields) {
    const Quantity *quantity = event_quantity(ledger, fields);
    if (!quantity)
        return;
    Conclusion *conclusion = NEW(Conclusion);
    conclusion->quantity = quantity;
    conclusion->by = (Actor)field_choice(fields, "by", ACTOR_NAMES, -1);
    conclusion->cited = read_citations(ledger, fields);
    conclusion->remark = copy_string(field_string_or(fields, "remark", ""));
    conclusion->recorded_status = (Status)field_choice(fields, "status", STATUS_NAMES, -1);
    conclusion->recorded_value = field_number_or(fields, "value", NAN);
    conclusion->analysis = ledger->analysis;
    conclusion->card = ledger->card;
    conclusion->provisional = field_flag(fields, "provisional");
    conclusion->verdict = ledger_verify(ledger, quantity, &conclusion->cited);
    *PUSH(ledger->conclusions, ledger->conclusion_count) = conclusion;
    index_add_conclusion(ledger);
    note_dispute(&ledger->disputes, quantity, &conclusion->verdict);
    if (conclusion->verdict.status == STATUS_FAILED)
        values_remove(&ledger->known, quantity->id);
    else
        values_set(&ledger->known, quantity->id, conclusion->verdict.value);
}
