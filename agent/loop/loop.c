#include "agent/loop/loop.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#include "agent/catalogue/cuda_source.h"
#include "agent/common/version.h"
#include "agent/ledger/verdicts.h"
#include "agent/loop/experiment.h"
#include "runtime/base/clock.h"
#include "runtime/base/memory.h"

bool loop_record(Loop *loop, json_t *event) {
    char *line = dump_line(event);
    json_decref(event);
    if (loop->stop != STOP_BROKEN &&
        (!loop->dir.path || run_dir_append(&loop->dir, line, &loop->error))) {
        json_t *as_read = parse_json("event", line, strlen(line), &loop->error);
        if (as_read)
            ledger_apply(&loop->ledger, as_read, &loop->error);
        json_decref(as_read);
    }
    free(line);
    if (error_is_set(&loop->error))
        loop->stop = STOP_BROKEN;
    return loop->stop != STOP_BROKEN;
}

static json_t *new_event(const char *name) { return json_pack("{ss}", "event", name); }

void loop_note(Loop *loop, const char *id, const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    loop_record(loop,
                json_pack("{ss ss so}", "event", "note", "id", id, "text", make_string(text)));
    report_progress(loop->reporter, "%s", text);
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

const Quantity *loop_quantity(Loop *loop, const char *id) {
    const Quantity *listed = catalogue_quantity(loop->catalogue, id);
    if (listed && !ledger_quantity(&loop->ledger, id))
        loop_record(loop, json_pack("{ss sO}", "event", "quantity", "definition", listed->json));
    return ledger_quantity(&loop->ledger, id);
}

/* A header that the transcript has stays as it is, since recorded probes were built on it. */
json_t *loop_headers(const Loop *loop) {
    json_t *available = json_object();
    json_object_update(available, loop->catalogue->headers);
    json_object_update(available, loop->ledger.headers);
    return available;
}

static bool record_headers(Loop *loop, const char *source, Error *error) {
    json_t *available = loop_headers(loop), *used = json_object(), *text;
    const char *name;
    if (source_gather_headers(source, available, used, error)) {
        json_object_foreach(used, name, text) {
            if (!json_object_get(loop->ledger.headers, name))
                loop_record(loop,
                            json_pack("{ss ss sO}", "event", "header", "name", name, "text", text));
        }
    }
    json_decref(available);
    json_decref(used);
    return !error_is_set(error);
}

const Probe *loop_define_probe(Loop *loop, json_t *manifest, const char *source, Error *error) {
    Probe *checked = probe_parse(manifest, source, error);
    const Probe *probe = NULL;
    if (checked && record_headers(loop, source, error)) {
        probe = ledger_probe(&loop->ledger, checked->name);
        if (!probe || !strings_equal(probe->source, source) ||
            !json_equal(probe->manifest, manifest)) {
            json_t *event = json_pack("{ss sO so}", "event", "probe", "manifest", manifest,
                                      "source", make_string(source));
            probe = loop_record(loop, event) ? ledger_probe(&loop->ledger, checked->name) : NULL;
        }
    }
    probe_free(checked);
    if (!probe)
        error_set(error, "%s", loop->error.message);
    return probe;
}

const Probe *loop_probe(Loop *loop, const char *name) {
    const Probe *listed = catalogue_probe(loop->catalogue, name),
                *recorded = ledger_probe(&loop->ledger, name);
    return recorded || !listed
               ? recorded
               : loop_define_probe(loop, listed->manifest, listed->source, &(Error){0});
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
    if (meaning->counter)
        json_object_set(event, "counter", meaning->counter);
    if (!meaning->quantity && by == BY_MODEL)
        json_object_set_new(event, "given_up", json_true());
    if (meaning->reason.length)
        put_string(event, "reason", meaning->reason.data);
    loop_record(loop, event);
}

static void map_by_name(Loop *loop, const char *name) {
    Meaning meaning = resolve(loop->resolver, name, loop->ledger.program != NULL);
    loop_map(loop, name, &meaning, BY_PLANNER);
    meaning_free(&meaning);
}

void loop_map_targets(Loop *loop) {
    for (size_t i = 0; i < loop->ledger.target_count && loop->stop != STOP_BROKEN; i++)
        if (!loop->ledger.targets[i].reason)
            map_by_name(loop, loop->ledger.targets[i].name);
}

static json_t *opening_event(const char *name) {
    char stamp[32];
    struct tm now;
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){time(NULL)}, &now));
    return json_pack("{ss si si ss ss}", "event", name, "format", TRANSCRIPT_FORMAT, "analysis",
                     ANALYSIS_VERSION, "sonde", SONDE_VERSION, "time", stamp);
}

/* A card is known again only by an id, with everything else that its driver said unchanged. */
static bool is_same_card(json_t *before, json_t *now) {
    bool same = json_object_get(before, "uuid") != NULL;
    const char *name;
    json_t *claim;
    json_object_foreach(before, name, claim) {
        same = same && json_equal(claim, json_object_get(now, name));
    }
    return same;
}

/* A mask or a lock changes no claim. The clock may have cooled since, hence the slack. */
static bool conditions_changed(Loop *loop) {
    static const Binding slacks[] = {{SM_QUANTITY, 0}, {CLOCK_QUANTITY, 0.03}};
    for (const Binding *slack = slacks; slack < slacks + COUNT_OF(slacks); slack++) {
        const Conclusion *earlier = ledger_conclusion_on(&loop->ledger, slack->name);
        if (!earlier || earlier->verdict.status < STATUS_MEASURED ||
            earlier->verdict.lead->probe->reducer.kind == REDUCER_SLOPE)
            continue;
        double now = experiment_spot_check(loop, earlier->verdict.lead->observations.items[0]);
        if (relative_gap(now / earlier->quantity->unit->scale, earlier->verdict.value) >
            slack->value)
            return true;
    }
    return false;
}

static void record_device(Loop *loop) {
    json_t *event = new_event("device"),
           *before = json_object_get(loop->ledger.device.event, "claims");
    json_object_update(event, worker_description(loop->worker));
    if (loop->ledger.device.event &&
        (!is_same_card(before, json_object_get(event, "claims")) || conditions_changed(loop)))
        json_object_set_new(event, "another_card", json_true());
    loop_record(loop, event);
}

void loop_begin(Loop *loop, Request request) {
    json_t *event = opening_event("start");
    json_object_set(event, "targets", request.spec.targets);
    if (json_object_size(request.spec.tolerances_pct))
        json_object_set(event, "tolerances_pct", request.spec.tolerances_pct);
    json_object_update_new(event,
                           json_pack("{sb sb sb}", "program", request.spec.program != NULL, "ncu",
                                     request.checks_counters, "explain", request.explains));
    if (json_object_size(request.spec.left_out))
        json_object_set(event, "left_out", request.spec.left_out);
    if (request.spec.optional)
        json_object_set(event, "optional", request.spec.optional);
    json_object_update(event, request.spec.program);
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

static const char *verdict_word(const Verdict *verdict, const Estimate *own) {
    static const char *const words[] = {[ESTIMATE_NONE] = "nothing",
                                        [ESTIMATE_REFUSED] = "refused",
                                        [ESTIMATE_NOISY] = "unsteady",
                                        [ESTIMATE_STABLE] = "steady"};
    if (own->state != ESTIMATE_STABLE || verdict->status == STATUS_MEASURED)
        return words[own->state];
    return verdict->status == STATUS_VERIFIED ? "agreed" : "conflict";
}

static Observations only(const Observation *observation) {
    Observations list = {0};
    observations_add(&list, observation);
    return list;
}

Feedback loop_answer(const Ledger *ledger, const Observation *observation, Text *text) {
    const Action *action = &observation->action;
    const Quantity *quantity = action->quantity;
    Observations standing, history;
    if (quantity_detects_contention(quantity) && !ledger_is_targeted(ledger, quantity)) {
        /* A contention check follows every quantity, and each speaks only of its own moment. */
        standing = only(observation);
        history = only(observation);
    } else {
        standing = action->attempt > 0 ? ledger_planned_observations(ledger, quantity)
                                       : ledger_current_observations(ledger, quantity);
        history = ledger_search_history(ledger, quantity, action->probe, action->attempt);
    }
    Verdict verdict = ledger_verify(ledger, action->quantity, &standing);
    Estimate own = estimate_from(ledger_verify_context(ledger, action->quantity), action, &history);
    estimate_explain(&own, action->quantity->unit, text);
    if (own.value < action->expect_low || own.value > action->expect_high)
        text_add(text, " That is outside the expected %.5g to %.5g.", action->expect_low,
                 action->expect_high);
    if (own.state == ESTIMATE_STABLE)
        text_add(text, " %s", text_string(&verdict.finding));
    Feedback feedback = {verdict_word(&verdict, &own), own.flaw};
    estimate_free(&own);
    verdict_free(&verdict);
    observations_free(&history);
    observations_free(&standing);
    return feedback;
}

static void answer(Loop *loop, const Observation *observation) {
    Text text = {0};
    Feedback feedback = loop_answer(&loop->ledger, observation, &text);
    loop_record(loop, json_pack("{ss si ss ss* so}", "event", "verdict", "observation",
                                observation->id, "verdict", feedback.word, "flaw",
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
    json_t *event = json_pack("{ss si}", "event", "action", "id", id);
    action_put(event, action);
    Values inputs = probe_inputs(action->probe, &loop->ledger.known);
    json_object_set_new(event, "inputs", values_to_json(&inputs));
    values_free(&inputs);
    if (!loop_record(loop, event))
        return NULL;
    event = json_pack("{ss si}", "event", "observation", "id", id);
    experiment_conduct(loop, loop->ledger.pending, decision == DECISION_SKIP, event);
    if (!loop_record(loop, event))
        return NULL;
    const Observation *observation = ledger_observation(&loop->ledger, id);
    answer(loop, observation);
    return observation;
}

static bool is_worth_another_sitting(VerifyContext context, const Verdict *verdict,
                                     const Observations *cited) {
    bool broke = false;
    for (size_t i = 0; i < cited->count; i++)
        broke = broke || observation_broke(cited->items[i]);
    return verdict->status == STATUS_FAILED ||
           ((broke || verdict_is_disturbed(verdict) || context.disturbed_need) &&
            verdict->status != STATUS_VERIFIED);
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
        is_worth_another_sitting(ledger_verify_context(ledger, quantity), &verdict, cited))
        json_object_set_new(event, "provisional", json_true());
    verdict_free(&verdict);
    return event;
}

const Conclusion *loop_conclude(Loop *loop, const Quantity *quantity, const Observations *cited,
                                Actor by, const char *remark) {
    bool recorded = loop_record(loop, conclusion_event(&loop->ledger, quantity, cited, by, remark));
    if (recorded)
        loop_announce_results(loop);
    return recorded ? ledger_conclusion(&loop->ledger, quantity) : NULL;
}

static void conclude_provisionally(Loop *loop, const Quantity *quantity, const char *remark) {
    Observations cited = ledger_planned_observations(&loop->ledger, quantity);
    if (!cited.count)
        cited = ledger_current_observations(&loop->ledger, quantity);
    json_t *event = conclusion_event(&loop->ledger, quantity, &cited, BY_PLANNER, remark);
    json_object_set_new(event, "provisional", json_true());
    loop_record(loop, event);
    observations_free(&cited);
}

void loop_conclude_the_rest(Loop *loop, const char *remark) {
    const Ledger *ledger = &loop->ledger;
    /* Those that are worked out from others come second. */
    for (int derived = 0; derived < 2; derived++) {
        for (size_t i = 0; i < ledger->quantity_count; i++) {
            const Quantity *quantity = ledger->quantities[i];
            if ((quantity->origin != ORIGIN_MEASURED) == derived &&
                !ledger_conclusion(ledger, quantity))
                conclude_provisionally(loop, quantity, remark);
        }
    }
}

static json_t *timing_to_json(const Loop *loop) {
    WorkerCosts costs = worker_costs(loop->worker);
    return json_pack("{sf sf sf sf si}", "total_s",
                     round_significant(now_seconds() - loop->began, 4), "startup_s",
                     round_significant(costs.startup_s, 4), "compile_s",
                     round_significant(costs.compile_s, 4), "gpu_s",
                     round_significant(costs.gpu_s, 4), "workers", costs.starts);
}

void loop_end(Loop *loop) {
    static const char *const remarks[] = {
        [STOP_NONE] = "The model left this open, and --no-fallback kept the planner from it.",
        [STOP_TIME_LIMIT] = "The time limit ran out before this was settled.",
        [STOP_INTERRUPTED] = "The run was interrupted before this was settled.",
        [STOP_QUIT] = "The user quit before this was settled.",
        [STOP_DISCONNECTED] = "The link to the worker was lost before this was settled.",
        [STOP_PAUSED] = "",
        [STOP_BROKEN] = "",
    };
    if (loop->stop != STOP_PAUSED)
        loop_conclude_the_rest(loop, remarks[loop->stop]);
    loop_record(loop, json_pack("{ss ss so}", "event", "end", "reason", STOP_NAMES[loop->stop],
                                "timing", timing_to_json(loop)));
}
