/* Applies transcript events to the ledger, and frees the ledger. A table at the end of this file
 * gives each event its handler, and docs/formats.md describes the events. The handlers here deal
 * with the run as a whole: its start and end, its GPU, its targets and its templates. A transcript
 * may be damaged or written by hand, so every handler checks that its event is well formed. */
#include "agent/ledger/events.h"

#include <math.h>
#include <string.h>

#include "agent/ledger/index.h"
#include "runtime/base/memory.h"

const char *const STOP_NAMES[] = {
    [STOP_NONE] = "finished",           [STOP_TIME_LIMIT] = "time_limit",
    [STOP_INTERRUPTED] = "interrupted", [STOP_QUIT] = "quit",
    [STOP_PAUSED] = "paused",           [STOP_DISCONNECTED] = "disconnected",
    [STOP_BROKEN] = "broken",           NULL};
ASSERT_NAMES_END_AT(STOP_NAMES, STOP_BROKEN);

void event_keep(json_t **slot, json_t *event) {
    json_decref(*slot);
    *slot = json_incref(event);
}

static void apply_start(Ledger *ledger, Fields fields) {
    int64_t format = field_integer(fields, "format", 1, INT32_MAX);
    if (format > TRANSCRIPT_FORMAT)
        error_set(fields.error,
                  "the transcript has format %lld, which is newer than the format %d that this "
                  "version of sonde reads; upgrade sonde",
                  (long long)format, TRANSCRIPT_FORMAT);
    if (ledger->start.event)
        error_set(fields.error, "a transcript may have only one");
    if (error_is_set(fields.error))
        return;
    run_start_read(fields, &ledger->start);
    ledger->analysis = (int)field_integer(fields, "analysis", 0, INT32_MAX);
    ledger->settings.tolerance = field_number_or(fields, "tolerance_pct", NAN) / 100;
    ledger->settings.sustain_s = field_number_or(fields, "sustain_s", 0);
    ledger->settings.templates_hidden = field_flag(fields, "templates_hidden");
    ledger->settings.checks_counters = field_flag(fields, "ncu");
    ledger->settings.explains = field_flag(fields, "explain");
    ledger->program = spec_program_read(fields);
    ledger->headers = json_object();
    ledger->left_out = json_object();
    json_object_update(ledger->left_out, field(fields, "left_out"));
    for (size_t i = 0; i < ledger->start.targets.count; i++) {
        const char *name = ledger->start.targets.items[i];
        *PUSH(ledger->targets, ledger->target_count) =
            (Target){.name = copy_string(name),
                     .tolerance = number_in(ledger->start.tolerances_pct, name) / 100};
    }
    index_rebuild_targets(ledger);
    if (!ledger->target_count)
        error_set(fields.error, "\"targets\" is missing or empty");
}

/* When a run resumes on another GPU, nothing that was measured on the earlier one still holds. */
static void apply_device(Ledger *ledger, Fields fields) {
    device_info_read(fields, &ledger->device);
    if (field_flag(fields, "another_card")) {
        ledger->card++;
        values_free(&ledger->known);
        program_profile_free(&ledger->profile);
    }
}

static void apply_header(Ledger *ledger, Fields fields) {
    put_string(ledger->headers, field_string(fields, "name"), field_string(fields, "text"));
}

/* A derived quantity that an earlier analysis recorded may hold checks that it inherited from a
 * measured one, which had no effect there. They are removed, so that they do not fail its value
 * when the run is resumed or replayed with --live. */
static Quantity *read_definition(const Ledger *ledger, json_t *definition, Error *error) {
    Quantity *quantity = quantity_parse(definition, error);
    if (!quantity || !quantity_is_derived(quantity) ||
        ledger->analysis >= ANALYSIS_WITH_DERIVED_CHECKS)
        return quantity;
    quantity_free(quantity);
    json_t *without_checks = json_copy(definition);
    json_object_del(without_checks, "checks");
    quantity = quantity_parse(without_checks, error);
    json_decref(without_checks);
    return quantity;
}

static void apply_quantity(Ledger *ledger, Fields fields) {
    Quantity *quantity = read_definition(ledger, field(fields, "definition"), fields.error);
    if (quantity && ledger_quantity(ledger, quantity->id))
        error_set(fields.error, "%s is defined already", quantity->id);
    if (error_is_set(fields.error)) {
        quantity_free(quantity);
        return;
    }
    *PUSH(ledger->quantities, ledger->quantity_count) = quantity;
    index_add_quantity(ledger);
}

/* A probe with the name of an earlier one is a new revision. The earlier one stays in the ledger,
 * because observations refer to it. */
static void apply_probe(Ledger *ledger, Fields fields) {
    Probe *probe =
        probe_parse(field(fields, "manifest"), field_string(fields, "source"), fields.error);
    if (!probe)
        return;
    *PUSH(ledger->probes, ledger->probe_count) = probe;
    index_add_probe(ledger);
}

const Quantity *event_quantity(const Ledger *ledger, Fields fields) {
    const char *id = field_string(fields, "quantity");
    const Quantity *quantity = ledger_quantity(ledger, id);
    if (!quantity)
        error_set(fields.error, "no earlier event defines the quantity %.80s", id);
    return quantity;
}

/* A "map" event says what a target's name means. A later one for the same target replaces it. */
static void apply_map(Ledger *ledger, Fields fields) {
    Target *target = ledger_target(ledger, field_string(fields, "target"));
    if (!target) {
        error_set(fields.error, "%.80s is not a target", field_string(fields, "target"));
        return;
    }
    bool had_meaning = target->quantity != NULL;
    target->quantity = field(fields, "quantity") ? event_quantity(ledger, fields) : NULL;
    if (had_meaning)
        index_rebuild_targets(ledger);
    else
        index_add_meaning(ledger, target);
    target->mapped_by = (Actor)field_choice(fields, "by", ACTOR_NAMES, BY_PLANNER);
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

/* Removes a target that --all added, once this GPU is found not to have its quantity. */
static void apply_left_out(Ledger *ledger, Fields fields) {
    Target *target = ledger_target(ledger, field_string(fields, "target"));
    if (!target || !string_list_has(&ledger->start.optional, target->name)) {
        error_set(fields.error,
                  "%.80s is not one of the \"optional\" targets of the \"start\" event",
                  field_string(fields, "target"));
        return;
    }
    put_string(ledger->left_out, target->name, field_string(fields, "reason"));
    target_free(target);
    ledger->target_count--;
    memmove(target, target + 1,
            (size_t)(ledger->targets + ledger->target_count - target) * sizeof *target);
    index_rebuild_targets(ledger);
}

static void apply_note(Ledger *ledger, Fields fields) {
    string_list_add(&ledger->notes, field_string(fields, "text"));
}

/* Withdraws the provisional conclusions, so that the resumed run measures those quantities again.
 */
static void apply_resume(Ledger *ledger, Fields fields) {
    ledger->analysis = (int)field_integer(fields, "analysis", 0, INT32_MAX);
    run_end_free(&ledger->end);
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

static void apply_end(Ledger *ledger, Fields fields) {
    ledger->stop = (Stop)field_choice(fields, "reason", STOP_NAMES, -1);
    run_end_read(fields, &ledger->end);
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
    if (!ledger->start.event && !strings_equal(name, "start"))
        *error = (Error){.message = "the file is not a sonde transcript, because it does not begin "
                                    "with a \"start\" event"};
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
    spec_program_free(&ledger->program);
    program_profile_free(&ledger->profile);
    free(ledger->ncu_runs);
    free(ledger->conclusions);
    free(ledger->model.turns);
    text_free(&ledger->model.hints);
    values_free(&ledger->known);
    values_free(&ledger->disputes.at_least);
    values_free(&ledger->disputes.at_most);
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
    run_start_free(&ledger->start);
    run_end_free(&ledger->end);
    device_info_free(&ledger->device);
    string_list_free(&ledger->notes);
    json_decref(ledger->headers);
    json_decref(ledger->left_out);
    json_decref(ledger->model.briefing);
    *ledger = (Ledger){0};
}
