/* Questions put to the ledger. events.c holds what changes it. */
#include "agent/ledger/ledger.h"

#include <math.h>

#include "runtime/base/memory.h"

bool target_is_understood(const Target *target) { return target->quantity || target->counter.json; }

bool target_is_planners(const Target *target) {
    return target->counter.json ||
           (target->quantity && target->quantity->origin == ORIGIN_REPORTED);
}

Target *ledger_target(const Ledger *ledger, const char *name) {
    for (size_t i = 0; i < ledger->target_count; i++)
        if (strings_equal(ledger->targets[i].name, name))
            return &ledger->targets[i];
    return NULL;
}

bool ledger_is_targeted(const Ledger *ledger, const Quantity *quantity) {
    for (size_t i = 0; i < ledger->target_count; i++)
        if (ledger->targets[i].quantity == quantity)
            return true;
    return false;
}

size_t ledger_dependants(const Ledger *ledger, const Quantity *quantity) {
    size_t count = 0;
    for (size_t i = 0; i < ledger->quantity_count; i++)
        count += string_list_has(&ledger->quantities[i]->needs, quantity->id);
    return count;
}

const Quantity *ledger_quantity(const Ledger *ledger, const char *id) {
    for (size_t i = 0; i < ledger->quantity_count; i++)
        if (strings_equal(ledger->quantities[i]->id, id))
            return ledger->quantities[i];
    return NULL;
}

const Probe *ledger_probe(const Ledger *ledger, const char *name) {
    for (size_t i = ledger->probe_count; i-- > 0;)
        if (strings_equal(ledger->probes[i]->name, name))
            return ledger->probes[i];
    return NULL;
}

const Observation *ledger_observation(const Ledger *ledger, int64_t id) {
    return id >= 1 && (uint64_t)id <= ledger->observation_count ? ledger->observations[id - 1]
                                                                : NULL;
}

const Conclusion *ledger_conclusion(const Ledger *ledger, const Quantity *quantity) {
    for (size_t i = ledger->conclusion_count; i-- > 0;) {
        const Conclusion *conclusion = ledger->conclusions[i];
        if (conclusion->quantity == quantity && conclusion->card == ledger->card &&
            !conclusion->withdrawn)
            return conclusion;
    }
    return NULL;
}

TokenUse ledger_tokens(const Ledger *ledger) {
    TokenUse use = {0};
    for (const Turn *turn = ledger->model.turns;
         turn < ledger->model.turns + ledger->model.turn_count; turn++) {
        use.input += turn->input_tokens;
        use.output += turn->output_tokens;
        use.estimated = use.estimated || turn->tokens_estimated;
    }
    return use;
}

bool ledger_ended_with(const Ledger *ledger, Stop stop) {
    return ledger->end && ledger->stop == stop;
}

const Conclusion *ledger_conclusion_on(const Ledger *ledger, const char *id) {
    return ledger_conclusion(ledger, ledger_quantity(ledger, id));
}

static bool bears_on(const Ledger *ledger, const Observation *observation,
                     const Quantity *quantity) {
    const Probe *probe = observation->action.probe;
    return observation->card == ledger->card && observation->action.quantity == quantity &&
           probe == ledger_probe(ledger, probe->name);
}

/* The neighbour came as a surprise, or may have left since. */
static bool is_worth_redoing(const Ledger *ledger, const Observation *observation) {
    return observation_is_disturbed(observation) && observation->action.attempt > 0 &&
           (!observation->action.under_contention ||
            observation->resume_count != ledger->resume_count);
}

Observations ledger_search_history(const Ledger *ledger, const Quantity *quantity,
                                   const Probe *probe, int attempt) {
    Observations history = {0};
    for (size_t i = 0; i < ledger->observation_count; i++) {
        const Observation *observation = ledger->observations[i];
        if (bears_on(ledger, observation, quantity) && observation->action.probe == probe &&
            observation->action.attempt == attempt && !is_worth_redoing(ledger, observation))
            observations_add(&history, observation);
    }
    return history;
}

static bool saw_anything(const Observation *observation) {
    for (size_t i = 0; i < observation->point_count; i++)
        if (point_is_sound(&observation->points[i]))
            return true;
    return false;
}

/* A later attempt of the planner's replaces what came before it, unless it came to nothing. */
static bool is_superseded(const Ledger *ledger, const Observation *observation) {
    const Action *action = &observation->action;
    for (size_t i = (size_t)observation->id; i < ledger->observation_count; i++) {
        const Action *later = &ledger->observations[i]->action;
        if (later->quantity == action->quantity && later->probe == action->probe &&
            later->attempt > 0 && later->attempt > action->attempt &&
            saw_anything(ledger->observations[i]))
            return true;
    }
    return false;
}

Observations ledger_current_observations(const Ledger *ledger, const Quantity *quantity) {
    Observations standing = {0};
    for (size_t i = 0; i < ledger->observation_count; i++) {
        const Observation *observation = ledger->observations[i];
        if (bears_on(ledger, observation, quantity) && !is_superseded(ledger, observation))
            observations_add(&standing, observation);
    }
    return standing;
}

Observations ledger_planned_observations(const Ledger *ledger, const Quantity *quantity) {
    Observations standing = ledger_current_observations(ledger, quantity), planned = {0};
    for (size_t i = 0; i < standing.count; i++)
        if (standing.items[i]->action.attempt > 0)
            observations_add(&planned, standing.items[i]);
    observations_free(&standing);
    return planned;
}
