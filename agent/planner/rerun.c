#include "agent/planner/rerun.h"

#include <math.h>

#include "agent/ledger/verdicts.h"
#include "agent/planner/contention_check.h"
#include "agent/planner/planner.h"
#include "agent/planner/search.h"

static Search search_behind(const Quantity *quantity, ReducerKind reducer, bool swept) {
    if ((reducer == REDUCER_RATIO || reducer == REDUCER_MAXIMUM) &&
        quantity->pick == PICK_HIGHEST && swept)
        return SEARCH_MAXIMISE;
    return search_natural(quantity, reducer);
}

json_t *method_from_observations(const Quantity *quantity, const Observations *observations) {
    const Action *first = &observations->items[0]->action,
                 *last = &observations->items[observations->count - 1]->action;
    json_t *lists = json_object();
    for (size_t i = 0; i < observations->count; i++)
        if (observations->items[i]->action.swept)
            json_object_set_new(lists, observations->items[i]->action.swept->name,
                                action_sweep_to_json(&observations->items[i]->action));
    Search search =
        search_behind(quantity, first->probe->reducer.kind, json_object_size(lists) > 0);
    json_t *method =
        json_pack("{ss so ss si so}", "probe", first->probe->name, "hypothesis",
                  make_string(text_string(&first->hypothesis)), "search", SEARCH_NAMES[search],
                  "repeats", (int)(first->repeats > 3 ? first->repeats : 3), "parameters",
                  values_to_json(&last->parameters));
    if (search == SEARCH_MAXIMISE)
        json_object_set(method, "tune", lists);
    if (search == SEARCH_REPEAT && last->swept)
        json_object_set_new(
            method, "sweep",
            json_pack("{sO}", last->swept->name, json_object_get(lists, last->swept->name)));
    json_decref(lists);
    return method;
}

static const Observation *find_counterpart(const Ledger *ledger, const Observation *earlier) {
    if (ledger_observation(ledger, earlier->id) == earlier && earlier->card == ledger->card)
        return earlier;
    for (size_t i = 0; i < ledger->observation_count; i++) {
        const Observation *observation = ledger->observations[i];
        if (observation->card == ledger->card && observation->action.again == earlier->id &&
            !observation_has(observation, OUTCOME_CUT_SHORT))
            return observation;
    }
    return NULL;
}

static const Observation *run_again(Loop *loop, const Observation *earlier) {
    const Probe *probe = earlier->action.probe;
    Error error = {0};
    Action action;
    action_copy(&action, &earlier->action);
    text_free(&action.changes);
    action.again = earlier->id;
    action.quantity = ledger_quantity(&loop->ledger, earlier->action.quantity->id);
    action.probe = loop_define_probe(loop, probe->manifest, probe->source, &error);
    if (!action.probe && !loop_stopped(loop))
        loop_note(loop, "not_run_again", "%s is not run again: %s.", probe->name, error.message);
    if (action.probe && action.swept)
        action.swept = probe_parameter(action.probe, action.swept->name);
    const Observation *observation =
        action.probe && action.quantity ? loop_run(loop, &action) : NULL;
    action_free(&action);
    return observation;
}

/* A cache of another size, say, needs sizes that the first card did not. */
static void go_on_searching(Loop *loop, const Observation *seed, Observations *fresh) {
    const Action *action = &seed->action;
    Observations history =
        ledger_search_history(&loop->ledger, action->quantity, action->probe, action->attempt);
    json_t *json = history.count ? method_from_observations(action->quantity, &history) : NULL;
    Method method;
    if (json && method_parse(json, &method, NULL, &(Error){0}))
        search_run(loop, (SearchRequest){action->quantity, &method, action->by, action->attempt,
                                         NAN, NAN});
    json_decref(json);
    observations_free(&history);
    history =
        ledger_search_history(&loop->ledger, action->quantity, action->probe, action->attempt);
    for (size_t i = 0; i < history.count; i++)
        if (!observations_hold(fresh, history.items[i]))
            observations_add(fresh, history.items[i]);
    observations_free(&history);
}

static bool same_search(const Observation *a, const Observation *b) {
    return a->action.probe == b->action.probe && a->action.attempt == b->action.attempt;
}

Observations rerun_observations(Loop *loop, const Observations *earlier) {
    Observations fresh = {0};
    for (size_t i = 0; i < earlier->count; i++) {
        const Observation *old = earlier->items[i],
                          *observation = find_counterpart(&loop->ledger, old);
        if (!observation && !observation_has(old, OUTCOME_SKIPPED))
            observation = run_again(loop, old);
        if (!observation)
            continue;
        if (!observations_hold(&fresh, observation))
            observations_add(&fresh, observation);
        if (observation != old &&
            (i + 1 == earlier->count || !same_search(old, earlier->items[i + 1])))
            go_on_searching(loop, observation, &fresh);
    }
    return fresh;
}

static void conclude_again(Loop *loop, const Conclusion *earlier, Status at_least) {
    const Ledger *ledger = &loop->ledger;
    const Quantity *quantity = ledger_quantity(ledger, earlier->quantity->id);
    if (quantity_detects_contention(quantity) && !ledger_is_targeted(ledger, quantity))
        return; /* this card gets looks of its own */
    Observations fresh = rerun_observations(loop, &earlier->cited);
    contention_check_for(loop, quantity);
    /* This card may need another method, or other sizes, than the first did. */
    if (earlier->by == BY_PLANNER && earlier->cited.count && !ledger->settings.templates_hidden &&
        ledger_status(ledger, quantity, &fresh) < earlier->verdict.status) {
        planner_observe(loop, quantity);
        observations_free(&fresh);
        fresh = ledger_planned_observations(ledger, quantity);
    }
    if (!loop_stopped(loop) && ledger_status(ledger, quantity, &fresh) >= at_least)
        loop_conclude(loop, quantity, &fresh, earlier->by,
                      earlier->by == BY_MODEL ? earlier->remark : "");
    observations_free(&fresh);
}

/* The latest conclusion on the quantity that was first concluded at `index`, or NULL. Going by
 * first conclusions puts each quantity after those that it builds on. */
static const Conclusion *last_word_from(const Ledger *ledger, size_t index) {
    const Conclusion *last = NULL;
    for (size_t i = 0; i < ledger->conclusion_count; i++) {
        const Conclusion *conclusion = ledger->conclusions[i];
        if (conclusion->quantity != ledger->conclusions[index]->quantity || conclusion->withdrawn)
            continue;
        if (!last && i != index)
            return NULL;
        last = conclusion;
    }
    return last;
}

static bool has_its_inputs(const Ledger *ledger, const Conclusion *conclusion) {
    for (size_t i = 0; i < conclusion->cited.count; i++) {
        const Observation *observation = conclusion->cited.items[i];
        const Values *needs = &observation->action.probe->needs;
        for (size_t j = 0; j < needs->count; j++)
            if (values_have(&observation->inputs, needs->items[j].name) &&
                !values_have(&ledger->known, needs->items[j].name))
                return false;
    }
    return true;
}

void rerun_conclusions(Loop *loop) {
    const Ledger *ledger = &loop->ledger;
    for (size_t i = 0; i < ledger->conclusion_count && !loop_stopped(loop); i++) {
        const Conclusion *earlier = last_word_from(ledger, i);
        /* The planner may do better than a doubt that belonged to the other card. */
        if (earlier && earlier->card != ledger->card && has_its_inputs(ledger, earlier))
            conclude_again(loop, earlier,
                           earlier->by == BY_MODEL ? earlier->verdict.status : STATUS_VERIFIED);
    }
}

static void copy_definitions(Loop *loop, const Ledger *recording) {
    const char *name;
    json_t *text;
    json_object_foreach(recording->headers, name, text) {
        loop_record(loop, json_pack("{ss ss sO}", "event", "header", "name", name, "text", text));
    }
    for (size_t i = 0; i < recording->quantity_count; i++)
        loop_record(loop, json_pack("{ss sO}", "event", "quantity", "definition",
                                    recording->quantities[i]->json));
    for (const Target *target = recording->targets;
         target < recording->targets + recording->target_count; target++) {
        Meaning meaning = {target->quantity, target->unit, json_incref(target->counter.json), {0}};
        text_add(&meaning.reason, "%s", target->reason ? target->reason : "");
        loop_map(loop, target->name, &meaning, BY_PLANNER);
        meaning_free(&meaning);
    }
}

void rerun_recording(Loop *loop, const Ledger *recording) {
    copy_definitions(loop, recording);
    for (size_t i = 0; i < recording->conclusion_count && !loop_stopped(loop); i++) {
        const Conclusion *earlier = last_word_from(recording, i);
        if (earlier)
            conclude_again(loop, earlier, STATUS_FAILED);
    }
}
