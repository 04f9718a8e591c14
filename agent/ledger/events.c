/* How each transcript event changes the ledger. docs/formats.md lists them. A transcript may be
 * damaged or made by hand, so nothing here takes an event's word for being well formed. */
#include <math.h>
#include <string.h>

#include "agent/analysis/check_run.h"
#include "agent/ledger/index.h"
#include "agent/ledger/verdicts.h"
#include "runtime/base/memory.h"
#include "runtime/ncu/capture.h"

const char *const STOP_NAMES[] = {
    [STOP_NONE] = "finished",           [STOP_TIME_LIMIT] = "time_limit",
    [STOP_INTERRUPTED] = "interrupted", [STOP_QUIT] = "quit",
    [STOP_PAUSED] = "paused",           [STOP_DISCONNECTED] = "disconnected",
    [STOP_BROKEN] = "broken",           NULL};

static void keep(json_t **slot, json_t *event) {
    json_decref(*slot);
    *slot = json_incref(event);
}

static void apply_start(Ledger *ledger, Fields fields) {
    int64_t format = field_integer(fields, "format", 1, INT32_MAX);
    if (format > TRANSCRIPT_FORMAT)
        error_set(fields.error, "format %lld is newer than this sonde reads (%d); upgrade sonde",
                  (long long)format, TRANSCRIPT_FORMAT);
    if (ledger->start)
        error_set(fields.error, "there is one already");
    if (error_is_set(fields.error))
        return;
    keep(&ledger->start, fields.object);
    ledger->analysis = (int)field_integer(fields, "analysis", 0, INT32_MAX);
    ledger->settings.tolerance = field_number_or(fields, "tolerance_pct", NAN) / 100;
    ledger->settings.sustain_s = field_number_or(fields, "sustain_s", 0);
    ledger->settings.templates_hidden = field_flag(fields, "templates_hidden");
    ledger->settings.checks_counters = field_flag(fields, "ncu");
    ledger->settings.explains = field_flag(fields, "explain");
    if (field_flag(fields, "program"))
        ledger->program =
            json_pack("{sO* ss}", "command", field_strings(fields, "command", SIZE_MAX), "problem",
                      field_string_or(fields, "problem", "it was not recorded"));
    ledger->headers = json_object();
    ledger->notes = json_array();
    ledger->left_out = json_object();
    json_object_update(ledger->left_out, field(fields, "left_out"));
    json_t *names = field_strings(fields, "targets", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(names); i++)
        *PUSH(ledger->targets, ledger->target_count) = (Target){
            .name = copy_string(string_at(names, i)),
            .tolerance = number_in(field(fields, "tolerances_pct"), string_at(names, i)) / 100};
    index_rebuild_targets(ledger);
    if (!ledger->target_count)
        error_set(fields.error, "it has no targets");
}

static void apply_device(Ledger *ledger, Fields fields) {
    ledger->device.architecture = (int)field_integer(fields, "architecture", 0, INT32_MAX);
    ledger->device.runs_cubin = strings_equal(string_in(fields.object, "code"), "cubin");
    ledger->device.under_mps = json_is_true(field(fields, "mps"));
    if (field_flag(fields, "another_card")) {
        ledger->card++;
        values_free(&ledger->known);
        keep(&ledger->profile, NULL);
    }
    keep(&ledger->device.event, fields.object);
}

static void apply_header(Ledger *ledger, Fields fields) {
    put_string(ledger->headers, field_string(fields, "name"), field_string(fields, "text"));
}

static void apply_quantity(Ledger *ledger, Fields fields) {
    Quantity *quantity = quantity_parse(field(fields, "definition"), fields.error);
    if (quantity && ledger_quantity(ledger, quantity->id))
        error_set(fields.error, "%s is defined already", quantity->id);
    if (error_is_set(fields.error)) {
        quantity_free(quantity);
        return;
    }
    *PUSH(ledger->quantities, ledger->quantity_count) = quantity;
    index_add_quantity(ledger);
}

static void apply_probe(Ledger *ledger, Fields fields) {
    Probe *probe =
        probe_parse(field(fields, "manifest"), field_string(fields, "source"), fields.error);
    if (!probe)
        return;
    *PUSH(ledger->probes, ledger->probe_count) = probe;
    index_add_probe(ledger);
}

static const Quantity *named_quantity(const Ledger *ledger, Fields fields) {
    const Quantity *quantity = ledger_quantity(ledger, field_string(fields, "quantity"));
    if (!quantity)
        error_set(fields.error, "no earlier event defines the quantity %.80s",
                  field_string(fields, "quantity"));
    return quantity;
}

static const Probe *named_probe(const Ledger *ledger, Fields fields) {
    const Probe *probe = ledger_probe(ledger, field_string(fields, "probe"));
    if (!probe)
        error_set(fields.error, "no earlier event defines the probe %.80s",
                  field_string(fields, "probe"));
    return probe;
}

static void apply_map(Ledger *ledger, Fields fields) {
    Target *target = ledger_target(ledger, field_string(fields, "target"));
    if (!target) {
        error_set(fields.error, "%.80s is not a target", field_string(fields, "target"));
        return;
    }
    bool had_meaning = target->quantity != NULL;
    target->quantity = field(fields, "quantity") ? named_quantity(ledger, fields) : NULL;
    if (had_meaning)
        index_rebuild_targets(ledger);
    else
        index_add_meaning(ledger, target);
    target->given_up = field_flag(fields, "given_up");
    target->unit = field(fields, "unit") ? unit_field(fields, "unit") : NULL;
    if (target->unit && target->quantity && !units_convert(target->quantity->unit, target->unit))
        error_set(fields.error, "%s cannot be given in %s", target->quantity->id,
                  target->unit->name);
    counter_free(&target->counter);
    if (field(fields, "counter"))
        counter_read(field(fields, "counter"), &target->counter, fields.error);
    free(target->reason);
    target->reason = copy_string(field_string_or(fields, "reason", ""));
}

static void target_free(Target *target) {
    free(target->name);
    free(target->reason);
    counter_free(&target->counter);
}

static void apply_left_out(Ledger *ledger, Fields fields) {
    Target *target = ledger_target(ledger, field_string(fields, "target"));
    if (!target || !strings_contain(member(ledger->start, "optional"), target->name)) {
        error_set(fields.error, "%.80s is no optional target", field_string(fields, "target"));
        return;
    }
    put_string(ledger->left_out, target->name, field_string(fields, "reason"));
    target_free(target);
    ledger->target_count--;
    memmove(target, target + 1,
            (size_t)(ledger->targets + ledger->target_count - target) * sizeof *target);
    index_rebuild_targets(ledger);
}

static void check_id(const Ledger *ledger, Fields fields) {
    int64_t id = field_integer(fields, "id", 1, INT32_MAX);
    if ((size_t)id != ledger->observation_count + 1)
        error_set(fields.error, "it has the id %lld where %zu is due", (long long)id,
                  ledger->observation_count + 1);
}

/* An action that never got its observation, because the run was killed, gives way to the next. */
static void apply_action(Ledger *ledger, Fields fields) {
    check_id(ledger, fields);
    observation_free(ledger->pending);
    Observation *observation = ledger->pending = NEW(Observation);
    observation->id = (int)ledger->observation_count + 1;
    observation->card = ledger->card;
    observation->resume_count = ledger->resume_count;
    observation->under_mps = ledger->device.under_mps;
    observation->action.quantity = named_quantity(ledger, fields);
    observation->action.probe = named_probe(ledger, fields);
    if (observation->action.probe && action_read(fields, &observation->action))
        values_from_json(field_object(fields, "inputs"), &observation->inputs, fields.error);
}

static void apply_observation(Ledger *ledger, Fields fields) {
    Observation *observation = ledger->pending;
    check_id(ledger, fields);
    if (!observation) {
        error_set(fields.error, "no action comes before it");
        return;
    }
    const char *rejection = field_string_or(fields, "rejection", NULL);
    observation->rejection = rejection ? copy_string(rejection) : NULL;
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

/* It follows from the observations, so no result depends on it. */
static void apply_verdict(Ledger *ledger, Fields fields) {
    Observation *last =
        ledger->observation_count ? ledger->observations[ledger->observation_count - 1] : NULL;
    const char *word = string_in(fields.object, "verdict"),
               *text = string_in(fields.object, "text");
    if (last && !last->verdict && word && text &&
        number_in(fields.object, "observation") == last->id)
        last->verdict = format_string("%s. %s", word, text);
}

static void read_counted(const Ledger *ledger, Fields fields, NcuRun *ncu_run) {
    Observation stand_in = {.action.probe = named_probe(ledger, fields), .inputs = ledger->known};
    const Quantity *quantity = field(fields, "quantity") ? named_quantity(ledger, fields) : NULL;
    if (!stand_in.action.probe)
        return;
    NcuWorkload *counted = PUSH(ncu_run->workloads, ncu_run->workload_count);
    *counted = (NcuWorkload){.quantity = quantity, .probe = stand_in.action.probe};
    if (point_read(fields.object, &stand_in, &counted->point, fields.error) &&
        point_is_sound(&counted->point))
        counted->values = field_object(fields, "values");
}

static void apply_counters(Ledger *ledger, Fields fields) {
    NcuRun *ncu_run = *PUSH(ledger->ncu_runs, ledger->ncu_run_count) = NEW(NcuRun);
    *ncu_run = (NcuRun){
        .event = json_incref(fields.object),
        .by = (Actor)field_choice(fields, "by", ACTOR_NAMES, -1),
        .card = ledger->card,
        .resume_count = ledger->resume_count,
        .problem = (NcuProblem)field_choice(fields, "problem", NCU_PROBLEM_NAMES, NCU_FINE),
        .message = field_string_or(fields, "message", ""),
        .metrics = field_strings(fields, "metrics", SIZE_MAX),
    };
    json_t *workloads = field_array(fields, "workloads", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(workloads) && !error_is_set(fields.error); i++)
        read_counted(ledger, fields_of(json_array_get(workloads, i), NULL, fields.error), ncu_run);
}

static void apply_profile(Ledger *ledger, Fields fields) {
    field_choice(fields, "problem", CAPTURE_PROBLEM_NAMES, -1);
    field_string(fields, "message");
    keep(&ledger->profile, fields.object);
}

static Observations read_citations(const Ledger *ledger, Fields fields) {
    Observations cited = {0};
    int highest_id =
        0; /* ids mostly rise, and then none need be looked for among the earlier ones */
    json_t *ids = field_array(fields, "observations", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const Observation *observation =
            ledger_observation(ledger, json_integer_value(json_array_get(ids, i)));
        if (!observation || observation->card != ledger->card)
            error_set(fields.error,
                      "it cites an observation that was not made, or not on this card");
        else if (observation->id > highest_id || !observations_hold(&cited, observation))
            observations_add(&cited, observation);
        if (observation && observation->id > highest_id)
            highest_id = observation->id;
    }
    return cited;
}

static void apply_conclusion(Ledger *ledger, Fields fields) {
    const Quantity *quantity = named_quantity(ledger, fields);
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
    if (conclusion->verdict.status == STATUS_FAILED)
        values_remove(&ledger->known, quantity->id);
    else
        values_set(&ledger->known, quantity->id, conclusion->verdict.value);
}

static void apply_note(Ledger *ledger, Fields fields) {
    json_array_append_new(ledger->notes, make_string(field_string(fields, "text")));
}

static void apply_resume(Ledger *ledger, Fields fields) {
    ledger->analysis = (int)field_integer(fields, "analysis", 0, INT32_MAX);
    keep(&ledger->end, NULL);
    ledger->resume_count++;
    contention_reset(&ledger->contention);
    for (size_t i = 0; i < ledger->conclusion_count; i++) {
        Conclusion *conclusion = ledger->conclusions[i];
        if (!conclusion->provisional || conclusion->withdrawn)
            continue;
        conclusion->withdrawn = true;
        values_remove(&ledger->known, conclusion->quantity->id);
    }
}

static void apply_model(Ledger *ledger, Fields fields) {
    static const char *const texts[] = {"provider", "model", "system", "task", "text_calling"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        field_string(fields, texts[i]);
    keep(&ledger->model.briefing, fields.object);
}

static Turn *unfinished_turn(const Ledger *ledger, Error *error) {
    Turn *last =
        ledger->model.turn_count ? &ledger->model.turns[ledger->model.turn_count - 1] : NULL;
    if (last && !last->follow_up)
        return last;
    error_set(error, "no reply is waiting for it");
    return NULL;
}

static void apply_reply(Ledger *ledger, Fields fields) {
    if (!ledger->model.briefing || unfinished_turn(ledger, &(Error){0}))
        error_set(fields.error, "the model was not asked for one");
    else
        turn_from_json(fields.object, PUSH(ledger->model.turns, ledger->model.turn_count),
                       fields.error);
}

static void apply_result(Ledger *ledger, Fields fields) {
    Turn *turn = unfinished_turn(ledger, fields.error);
    if (!turn)
        return;
    int64_t number = field_integer(fields, "call", 1, (int64_t)turn->call_count);
    if (error_is_set(fields.error))
        return;
    ToolCall *call = &turn->calls[number - 1];
    free(call->result);
    call->result = copy_string(field_string(fields, "text"));
    call->failed = field_flag(fields, "failed");
}

static void apply_follow_up(Ledger *ledger, Fields fields) {
    Turn *turn = unfinished_turn(ledger, fields.error);
    if (turn)
        turn->follow_up = copy_string(field_string(fields, "text"));
    text_free(&ledger->model.hints);
}

static void apply_hint(Ledger *ledger, Fields fields) {
    text_add(&ledger->model.hints, "%s\n", field_string(fields, "text"));
}

static void apply_end(Ledger *ledger, Fields fields) {
    ledger->stop = (Stop)field_choice(fields, "reason", STOP_NAMES, -1);
    keep(&ledger->end, fields.object);
}

static const struct {
    const char *name;
    void (*apply)(Ledger *, Fields);
} EVENTS[] = {
    {"start", apply_start},         {"device", apply_device},
    {"header", apply_header},       {"quantity", apply_quantity},
    {"probe", apply_probe},         {"map", apply_map},
    {"action", apply_action},       {"observation", apply_observation},
    {"counters", apply_counters},   {"profile", apply_profile},
    {"verdict", apply_verdict},     {"conclusion", apply_conclusion},
    {"note", apply_note},           {"model", apply_model},
    {"reply", apply_reply},         {"result", apply_result},
    {"follow_up", apply_follow_up}, {"hint", apply_hint},
    {"resume", apply_resume},       {"end", apply_end},
    {"left_out", apply_left_out},
};

bool ledger_apply(Ledger *ledger, json_t *event, Error *error) {
    Fields fields = fields_of(event, NULL, error);
    const char *name = field_string(fields, "event");
    if (!ledger->start && !strings_equal(name, "start"))
        *error = (Error){.message = "not a sonde transcript, which begins with a \"start\" event"};
    if (error_is_set(error))
        return false;
    for (size_t i = 0; i < COUNT_OF(EVENTS); i++) {
        if (!strings_equal(EVENTS[i].name, name))
            continue;
        EVENTS[i].apply(ledger, fields);
        return !error_is_set(error) || FAIL_WITHIN(error, "%s event", name);
    }
    return FAIL(error, "unknown event \"%.80s\"", name);
}

static void conclusion_free(Conclusion *conclusion) {
    observations_free(&conclusion->cited);
    verdict_free(&conclusion->verdict);
    free(conclusion->remark);
    free(conclusion);
}

void ledger_free(Ledger *ledger) {
    index_free(ledger);
    for (size_t i = 0; i < ledger->conclusion_count; i++)
        conclusion_free(ledger->conclusions[i]);
    for (size_t i = 0; i < ledger->model.turn_count; i++)
        turn_free(&ledger->model.turns[i]);
    for (size_t i = 0; i < ledger->ncu_run_count; i++)
        ncu_run_free(ledger->ncu_runs[i]);
    json_decref(ledger->program);
    json_decref(ledger->profile);
    free(ledger->ncu_runs);
    free(ledger->conclusions);
    free(ledger->model.turns);
    text_free(&ledger->model.hints);
    values_free(&ledger->known);
    contention_reset(&ledger->contention);
    for (size_t i = 0; i < ledger->observation_count; i++)
        observation_free(ledger->observations[i]);
    observation_free(ledger->pending);
    for (size_t i = 0; i < ledger->probe_count; i++)
        probe_free(ledger->probes[i]);
    for (size_t i = 0; i < ledger->quantity_count; i++)
        quantity_free(ledger->quantities[i]);
    for (size_t i = 0; i < ledger->target_count; i++)
        target_free(&ledger->targets[i]);
    free(ledger->observations);
    free(ledger->probes);
    free(ledger->quantities);
    free(ledger->targets);
    json_t *const held[] = {ledger->start, ledger->device.event,   ledger->end,     ledger->headers,
                            ledger->notes, ledger->model.briefing, ledger->left_out};
    for (size_t i = 0; i < COUNT_OF(held); i++)
        json_decref(held[i]);
    *ledger = (Ledger){0};
}
