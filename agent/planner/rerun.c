/* A copied experiment keeps the original's probe and parameters, and its action names the original
 * in "again". That link is how a resumed run knows which experiments it has already copied. */
#include "agent/planner/rerun.h"

#include <math.h>

#include "agent/ledger/verdicts.h"
#include "agent/planner/contention_check.h"
#include "agent/planner/planner.h"
#include "agent/planner/search_run.h"

/* The transcript does not record which search chose an experiment, so it is inferred. */
static Search inferred_search(const Quantity *quantity, ReducerKind reducer, bool swept) {
    bool can_be_tuned = reducer == REDUCER_RATIO || reducer == REDUCER_MAXIMUM;
    if (can_be_tuned && quantity->pick == PICK_HIGHEST && swept)
        return SEARCH_MAXIMISE;
    return search_for_reducer(quantity, reducer);
}

json_t *method_from_observations(const Quantity *quantity, const Observations *observations) {
    enum { LEAST_REPEATS = 3 }; /* an estimate from fewer repeats is never stable */
    const Action *first = &observations->items[0]->action,
                 *last = &observations->items[observations->count - 1]->action;
    json_t *lists = json_object();
    for (size_t i = 0; i < observations->count; i++)
        if (observations->items[i]->action.swept)
            json_object_set_new(lists, observations->items[i]->action.swept->name,
                                action_sweep_to_json(&observations->items[i]->action));
    Search search =
        inferred_search(quantity, first->probe->reducer.kind, json_object_size(lists) > 0);
    int repeats = first->repeats > LEAST_REPEATS ? (int)first->repeats : LEAST_REPEATS;
    json_t *method =
        json_pack("{ss so ss si so}", "probe", first->probe->name, "hypothesis",
                  make_string(text_string(&first->hypothesis)), "search", SEARCH_NAMES[search],
                  "repeats", repeats, "parameters", values_to_json(&last->parameters));
    if (search == SEARCH_MAXIMISE)
        json_object_set(method, "tune", lists);
    if (search == SEARCH_REPEAT && last->swept)
        json_object_set_new(
            method, "sweep",
            json_pack("{sO}", last->swept->name, json_object_get(lists, last->swept->name)));
    json_decref(lists);
    return method;
}

/* Returns the observation itself if it was made on this GPU, or else its copy, or else NULL. */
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
        loop_note(loop, "not_run_again", "The recorded probe %s cannot be run again: %s.",
                  probe->name, error.message);
    if (action.probe && action.swept)
        action.swept = probe_parameter(action.probe, action.swept->name);
    const Observation *observation = NULL;
    if (action.probe && action.quantity)
        observation = loop_run(loop, &action);
    action_free(&action);
    return observation;
}

/* Continues the search that `copy` belongs to, and adds its observations to `fresh`. This GPU may
 * need experiments that the first did not, for example because its cache has another size. */
static void continue_search(Loop *loop, const Observation *copy, Observations *fresh) {
    const Action *action = &copy->action;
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
        bool ends_search = i + 1 == earlier->count || !same_search(old, earlier->items[i + 1]);
        if (observation != old && ends_search)
            continue_search(loop, observation, &fresh);
    }
    return fresh;
}

/* The quantity stays open if its new status would be lower than `at_least`. */
static void conclude_again(Loop *loop, const Conclusion *earlier, Status at_least) {
    const Ledger *ledger = &loop->ledger;
    const Quantity *quantity = ledger_quantity(ledger, earlier->quantity->id);
    if (quantity_detects_contention(quantity) && !ledger_is_targeted(ledger, quantity))
        return; /* this GPU gets contention checks of its own */
    Observations fresh = rerun_observations(loop, &earlier->cited);
    contention_check_for(loop, quantity);
    /* If the copied experiments give a lower status, this GPU may need other methods or sizes. */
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

/* If the conclusion at `index` is the first on its quantity, returns the latest on that quantity.
 * Otherwise returns NULL. Withdrawn conclusions do not count. Taking quantities in the order of
 * their first conclusions puts each one after those that it builds on. */
static const Conclusion *latest_if_first(const Ledger *ledger, size_t index) {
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

/* Returns whether each quantity that the cited probes were given is known on this GPU too. */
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
        const Conclusion *earlier = latest_if_first(ledger, i);
        if (!earlier || earlier->card == ledger->card || !has_its_inputs(ledger, earlier))
            continue;
        /* Whatever kept a value from being verified may belong to the other GPU alone. So such a
         * quantity is left open, and the planner measures it in full afterwards. */
        Status at_least = earlier->by == BY_MODEL ? earlier->verdict.status : STATUS_VERIFIED;
        conclude_again(loop, earlier, at_least);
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
        Meaning meaning = {.quantity = target->quantity,
                           .unit = target->unit,
                           .counter = counter_meaning_of(json_incref(target->counter.json))};
        text_add(&meaning.reason, "%s", target->reason ? target->reason : "");
        loop_map(loop, target->name, &meaning, BY_PLANNER);
        meaning_free(&meaning);
    }
}

void rerun_recording(Loop *loop, const Ledger *recording) {
    copy_definitions(loop, recording);
    for (size_t i = 0; i < recording->conclusion_count && !loop_stopped(loop); i++) {
        const Conclusion *earlier = latest_if_first(recording, i);
        if (earlier)
            conclude_again(loop, earlier, STATUS_FAILED);
    }
}
