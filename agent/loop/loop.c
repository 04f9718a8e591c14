/* Turns each action of the loop into transcript events. Nothing here changes the ledger directly:
 * loop_record writes an event, parses the written line back and applies that, so a live run sees
 * exactly what a replay of its transcript will see. definitions.c holds the rest of loop.h. */
#include "agent/loop/loop.h"

#include <stdarg.h>
#include <string.h>

#include "agent/ledger/transcript.h"
#include "agent/ledger/verdicts.h"
#include "agent/loop/experiment.h"
#include "agent/loop/feedback.h"
#include "agent/loop/gpu_change.h"
#include "agent/names/question.h"
#include "agent/names/unit_key.h"
#include "runtime/base/clock.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"

static void append_and_apply(Loop *loop, const char *line) {
    if (loop->dir.path && !run_dir_append(&loop->dir, line, &loop->error))
        return;
    json_t *as_read = parse_json("event", line, strlen(line), &loop->error);
    if (as_read)
        ledger_apply(&loop->ledger, as_read, &loop->error);
    json_decref(as_read);
}

bool loop_record(Loop *loop, json_t *event) {
    char *line = dump_line(event);
    json_decref(event);
    if (loop->stop != STOP_BROKEN)
        append_and_apply(loop, line);
    free(line);
    if (error_is_set(&loop->error))
        loop->stop = STOP_BROKEN;
    return loop->stop != STOP_BROKEN;
}

static json_t *new_event(const char *name) { return json_pack("{ss}", "event", name); }

static void add_note(Loop *loop, const char *id, bool only_once, const char *format,
                     va_list arguments) __attribute__((format(printf, 4, 0)));
static void add_note(Loop *loop, const char *id, bool only_once, const char *format,
                     va_list arguments) {
    char written[2048];
    vsnprintf(written, sizeof written, format, arguments);
    json_t *text = make_string(written);
    if (!only_once || !string_list_has(&loop->ledger.notes, json_string_value(text))) {
        loop_record(loop, json_pack("{ss ss sO}", "event", "note", "id", id, "text", text));
        report_progress(loop->reporter, "%s", written);
    }
    json_decref(text);
}

void loop_note(Loop *loop, const char *id, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_note(loop, id, false, format, arguments);
    va_end(arguments);
}

void loop_note_once(Loop *loop, const char *id, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_note(loop, id, true, format, arguments);
    va_end(arguments);
}

void loop_hint(Loop *loop, const char *text) {
    loop_record(loop, json_pack("{ss so}", "event", "hint", "text", make_string(text)));
}

void loop_announce_results(Loop *loop) {
    if (loop->observer)
        loop->observer->results_changed(loop->observer, &loop->ledger);
}

bool loop_stopped(Loop *loop) {
    if (loop->stop == STOP_NONE && interrupted())
        loop->stop = STOP_INTERRUPTED;
    if (loop->stop == STOP_NONE && now_seconds() >= loop->deadline)
        loop->stop = STOP_TIME_LIMIT;
    if (loop->stop == STOP_NONE && worker_loss(loop->worker))
        loop->stop = STOP_DISCONNECTED;
    return loop->stop != STOP_NONE;
}

void loop_map(Loop *loop, const char *target, const Meaning *meaning, Actor by) {
    if (meaning->quantity)
        loop_quantity(loop, meaning->quantity->id);
    json_t *event = new_event("map");
    put_string(event, "target", target);
    put_string(event, "quantity", meaning->quantity ? meaning->quantity->id : NULL);
    put_string(event, "by", ACTOR_NAMES[by]);
    if (meaning->unit)
        put_string(event, "unit", meaning->unit->name);
    if (meaning->counter.json)
        json_object_set(event, "counter", meaning->counter.json);
    if (!meaning->quantity && by == BY_MODEL)
        json_object_set_new(event, "given_up", json_true());
    if (meaning->reason.length)
        put_string(event, "reason", meaning->reason.data);
    loop_record(loop, event);
}

static void map_by_name(Loop *loop, const char *name) {
    const Ledger *ledger = &loop->ledger;
    SpecTarget target = {name, string_in(ledger->start.units, name), ledger->program.is_named};
    Meaning meaning = ledger->start.is_question
                          ? resolve_question(loop->resolver, name).meaning
                          : resolve_spec_target(loop->resolver, target, loop->reporter);
    loop_map(loop, name, &meaning, BY_PLANNER);
    meaning_free(&meaning);
}

/* A "map" event always gives its target a reason, even if that is only an empty string. */
void loop_map_targets(Loop *loop) {
    for (size_t i = 0; i < loop->ledger.target_count && loop->stop != STOP_BROKEN; i++)
        if (!loop->ledger.targets[i].reason)
            map_by_name(loop, loop->ledger.targets[i].name);
}

/* Returns a "start" or "resume" event that holds the time and the versions of what writes it. */
static json_t *opening_event(const char *name) {
    json_t *event = transcript_opening(name, TRANSCRIPT_FORMAT);
    put_number(event, "analysis", ANALYSIS_VERSION);
    return event;
}

static ExperimentRunner runner_of(Loop *loop) {
    return (ExperimentRunner){loop->worker, loop->deadline, &loop->dir, &loop->error,
                              &loop->inspector};
}

static void record_device(Loop *loop) {
    json_t *event = new_event("device");
    json_object_update(event, worker_description(loop->worker));
    if (loop->ledger.device.event && gpu_has_changed(&loop->ledger, runner_of(loop)))
        json_object_set_new(event, "another_card", json_true());
    loop_record(loop, event);
}

void loop_begin(Loop *loop, Request request) {
    json_t *event = opening_event("start");
    json_object_set_new(event, "targets", string_list_to_json(&request.spec.targets));
    if (request.is_question)
        json_object_set_new(event, "question", json_true());
    if (json_object_size(request.spec.tolerances_pct))
        json_object_set(event, "tolerances_pct", request.spec.tolerances_pct);
    if (json_object_size(request.spec.units))
        json_object_set(event, "units", request.spec.units);
    spec_program_put(event, &request.spec.program);
    json_object_set_new(event, "ncu", json_boolean(request.checks_counters));
    json_object_set_new(event, "explain", json_boolean(request.explains));
    if (json_object_size(request.spec.left_out))
        json_object_set(event, "left_out", request.spec.left_out);
    if (request.spec.optional.count)
        json_object_set_new(event, "optional", string_list_to_json(&request.spec.optional));
    put_number(event, "tolerance_pct", request.tolerance_pct);
    if (request.together)
        put_number(event, "together", (double)request.together);
    if (request.sustain_s > 0)
        put_number(event, "sustain_s", request.sustain_s);
    json_object_set_new(event, "templates_hidden", json_boolean(request.templates_hidden));
    loop_record(loop, event);
    record_device(loop);
}

void loop_resume(Loop *loop) {
    loop_record(loop, opening_event("resume"));
    record_device(loop);
}

static bool record_action(Loop *loop, int id, const Action *action) {
    json_t *event = json_pack("{ss si}", "event", "action", "id", id);
    action_put(event, action);
    Values inputs = probe_inputs(action->probe, &loop->ledger.known);
    json_object_set_new(event, "inputs", values_to_json(&inputs));
    values_free(&inputs);
    return loop_record(loop, event);
}

static bool run_pending_action(Loop *loop, int id, bool skip) {
    json_t *event = json_pack("{ss si}", "event", "observation", "id", id);
    experiment_conduct(&loop->ledger, runner_of(loop), loop->ledger.pending, skip, event);
    return loop_record(loop, event);
}

static void give_feedback(Loop *loop, const Observation *observation) {
    Text text = {0};
    Feedback feedback = feedback_on(&loop->ledger, observation, &text);
    loop_record(loop, json_pack("{ss si ss ss* so}", "event", "verdict", "observation",
                                observation->id, "verdict", feedback_id(feedback.kind), "flaw",
                                flaw_id(feedback.flaw), "text", make_string(text.data)));
    loop->hooks->after(loop->hooks, observation, text.data);
    text_free(&text);
}

const Observation *loop_run(Loop *loop, Action *action) {
    if (loop_stopped(loop))
        return NULL;
    action->under_contention = contention_was_seen(&loop->ledger.contention);
    Decision decision = loop->hooks->before(loop->hooks, loop, action);
    if (decision == DECISION_QUIT && !loop_stopped(loop))
        loop->stop = STOP_QUIT;
    if (loop_stopped(loop))
        return NULL;
    int id = (int)loop->ledger.observation_count + 1;
    if (!record_action(loop, id, action))
        return NULL;
    if (!run_pending_action(loop, id, decision == DECISION_SKIP))
        return NULL;
    const Observation *observation = ledger_observation(&loop->ledger, id);
    give_feedback(loop, observation);
    return observation;
}

/* A resumed run may do better if the quantity failed, or if a crash, a lack of memory or another
 * process kept it from being verified. Those causes may be gone by then. */
static bool is_worth_retrying_on_resume(VerifyContext context, const Verdict *verdict,
                                        const Observations *cited) {
    if (verdict->status == STATUS_FAILED)
        return true;
    if (verdict->status == STATUS_VERIFIED)
        return false;
    for (size_t i = 0; i < cited->count; i++)
        if (observation_broke(cited->items[i]) ||
            observation_has(cited->items[i], OUTCOME_OUT_OF_MEMORY))
            return true;
    return verdict_is_disturbed(verdict) ||
           (context.disturbed_need && verdict->status == STATUS_DISPUTED);
}

static json_t *conclusion_event(const Ledger *ledger, const Quantity *quantity,
                                const Observations *cited, Actor by, const char *remark) {
    Verdict verdict = ledger_verify(ledger, quantity, cited);
    json_t *event =
        json_pack("{ss ss ss so ss so}", "event", "conclusion", "quantity", quantity->id, "by",
                  ACTOR_NAMES[by], "observations", observations_to_json(cited), "status",
                  STATUS_NAMES[verdict.status], "value", make_number(verdict.value));
    if (*remark)
        put_string(event, "remark", remark);
    if (by == BY_PLANNER &&
        is_worth_retrying_on_resume(ledger_verify_context(ledger, quantity), &verdict, cited))
        json_object_set_new(event, "provisional", json_true());
    verdict_free(&verdict);
    return event;
}

const Conclusion *loop_conclude(Loop *loop, const Quantity *quantity, const Observations *cited,
                                Actor by, const char *remark) {
    if (!loop_record(loop, conclusion_event(&loop->ledger, quantity, cited, by, remark)))
        return NULL;
    loop_announce_results(loop);
    return ledger_conclusion(&loop->ledger, quantity);
}

/* A model's own experiments are cited only if none of the quantity's listed methods has run. */
static void conclude_provisionally(Loop *loop, const Quantity *quantity, const char *remark) {
    Observations cited = ledger_planned_observations(&loop->ledger, quantity);
    if (!cited.count)
        cited = ledger_current_observations(&loop->ledger, quantity);
    json_t *event = conclusion_event(&loop->ledger, quantity, &cited, BY_PLANNER, remark);
    json_object_set_new(event, "provisional", json_true());
    loop_record(loop, event);
    observations_free(&cited);
}

static void conclude_open_quantities(Loop *loop, bool measured, const char *remark) {
    const Ledger *ledger = &loop->ledger;
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        const Quantity *quantity = ledger->quantities[i];
        bool is_measured = quantity->origin == ORIGIN_MEASURED;
        if (is_measured == measured && !ledger_conclusion(ledger, quantity))
            conclude_provisionally(loop, quantity, remark);
    }
}

/* Measured quantities come first, because derived and reported ones depend on their values. */
void loop_conclude_the_rest(Loop *loop, const char *remark) {
    conclude_open_quantities(loop, true, remark);
    conclude_open_quantities(loop, false, remark);
}

static json_t *timing_to_json(const Loop *loop) {
    WorkerCosts costs = worker_costs(loop->worker);
    return json_pack("{sf sf sf sf si}", "total_s",
                     round_significant(now_seconds() - loop->began, 4), "startup_s",
                     round_significant(costs.startup_s, 4), "compile_s",
                     round_significant(costs.compile_s, 4), "gpu_s",
                     round_significant(costs.gpu_s, 4), "workers", costs.starts);
}

const char *stop_remark(Stop stop) {
    static const char *const remarks[] = {
        [STOP_NONE] =
            ("The model left this open, and the planner either has no probe for it or was "
             "stopped by --no-fallback."),
        [STOP_TIME_LIMIT] = "The time limit ran out before this measurement was finished.",
        [STOP_INTERRUPTED] = "The run was interrupted before this measurement was finished.",
        [STOP_QUIT] = "The user quit before this measurement was finished.",
        [STOP_DISCONNECTED] =
            "The link to the worker was lost before this measurement was finished.",
        [STOP_PAUSED] = "",
        [STOP_BROKEN] = "",
    };
    return remarks[stop];
}

void loop_end(Loop *loop) {
    if (loop->stop != STOP_PAUSED)
        loop_conclude_the_rest(loop, stop_remark(loop->stop));
    loop_record(loop, json_pack("{ss ss so}", "event", "end", "reason", STOP_NAMES[loop->stop],
                                "timing", timing_to_json(loop)));
}
