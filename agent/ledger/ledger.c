/* Answers queries about the ledger, mostly through its index. Nothing here changes the ledger: the
 * code that does is in events.c. */
#include "agent/ledger/ledger.h"

#include <math.h>

#include "runtime/base/memory.h"

bool target_is_understood(const Target *target) { return target->quantity || target->counter.json; }

bool target_is_planners(const Target *target) {
    return target->counter.json ||
           (target->quantity && target->quantity->origin == ORIGIN_REPORTED);
}

Target *ledger_target(const Ledger *ledger, const char *name) {
    size_t position;
    bool found = name_index_find(&ledger->index.targets, name, &position);
    return found ? &ledger->targets[position] : NULL;
}

bool ledger_is_targeted(const Ledger *ledger, const Quantity *quantity) {
    return quantity && values_have(&ledger->index.targeted, quantity->id);
}

size_t ledger_dependants(const Ledger *ledger, const Quantity *quantity) {
    double count = values_get(&ledger->index.dependants, quantity->id);
    return isnan(count) ? 0 : (size_t)count;
}

const Quantity *ledger_quantity(const Ledger *ledger, const char *id) {
    size_t position;
    bool found = name_index_find(&ledger->index.quantities, id, &position);
    return found ? ledger->quantities[position] : NULL;
}

const QuantityHistory *ledger_history(const Ledger *ledger, const Quantity *quantity) {
    static const QuantityHistory empty;
    size_t position;
    bool is_own = quantity && name_index_find(&ledger->index.quantities, quantity->id, &position) &&
                  ledger->quantities[position] == quantity;
    return is_own ? &ledger->index.histories[position] : &empty;
}

const Probe *ledger_probe(const Ledger *ledger, const char *name) {
    size_t position;
    bool found = name_index_find(&ledger->index.probes, name, &position);
    return found ? ledger->probes[position] : NULL;
}

const Observation *ledger_observation(const Ledger *ledger, int64_t id) {
    bool exists = id >= 1 && (uint64_t)id <= ledger->observation_count;
    return exists ? ledger->observations[id - 1] : NULL;
}

const Conclusion *ledger_conclusion(const Ledger *ledger, const Quantity *quantity) {
    const QuantityHistory *history = ledger_history(ledger, quantity);
    for (size_t i = history->conclusion_count; i-- > 0;) {
        const Conclusion *conclusion = history->conclusions[i];
        if (conclusion->card == ledger->card && !conclusion->withdrawn)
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
    return ledger->end.event && ledger->stop == stop;
}

const Conclusion *ledger_conclusion_on(const Ledger *ledger, const char *id) {
    return ledger_conclusion(ledger, ledger_quantity(ledger, id));
}

const Conclusion *ledger_failed_need(const Ledger *ledger, const Quantity *quantity) {
    for (size_t i = 0; i < quantity->needs.count; i++) {
        const Conclusion *need = ledger_conclusion_on(ledger, quantity->needs.items[i]);
        if (need && need->verdict.status == STATUS_FAILED)
            return need;
    }
    return NULL;
}

/* Whether the observation was made on the present GPU, with the latest revision of its probe. */
static bool is_current(const Ledger *ledger, const Observation *observation) {
    const Probe *probe = observation->action.probe;
    return observation->card == ledger->card && probe == ledger_probe(ledger, probe->name);
}

/* A disturbed experiment is worth running again if it was planned before the other process was
 * detected, or if the run has been resumed since, because that process may have ended. */
static bool is_worth_redoing(const Ledger *ledger, const Observation *observation) {
    return observation_is_disturbed(observation) && action_is_planned(&observation->action) &&
           (!observation->action.under_contention ||
            observation->resume_count != ledger->resume_count);
}

/* A search that was short of memory starts again once its conclusion has been withdrawn, because
 * more may be free by then. Returns the first resume_count whose observations still count. */
static int first_resume_that_counts(const QuantityHistory *history) {
    size_t count = history->conclusion_count;
    if (!count || !history->conclusions[count - 1]->withdrawn)
        return 0;
    const Observations *cited = &history->conclusions[count - 1]->cited;
    if (observations_have(cited, OUTCOME_OUT_OF_MEMORY))
        return cited->items[cited->count - 1]->resume_count + 1;
    return 0;
}

Observations ledger_search_history(const Ledger *ledger, const Quantity *quantity,
                                   const Probe *probe, int attempt) {
    Observations history = {0};
    int first_resume = first_resume_that_counts(ledger_history(ledger, quantity));
    const Observations *all = &ledger_history(ledger, quantity)->observations;
    for (size_t i = 0; i < all->count; i++) {
        const Observation *observation = all->items[i];
        if (is_current(ledger, observation) && observation->action.probe == probe &&
            observation->action.attempt == attempt && observation->resume_count >= first_resume &&
            !is_worth_redoing(ledger, observation))
            observations_add(&history, observation);
    }
    return history;
}

static bool has_sound_point(const Observation *observation) {
    for (size_t i = 0; i < observation->point_count; i++)
        if (point_is_sound(&observation->points[i]))
            return true;
    return false;
}

/* An attempt by the planner replaces the earlier attempts with the same probe, unless it gave no
 * usable launch. It also replaces a model's earlier experiments with that probe, since their
 * attempt numbers are negative. The observations are therefore visited from the latest backwards.
 */
Observations ledger_current_observations(const Ledger *ledger, const Quantity *quantity) {
    const Observations *all = &ledger_history(ledger, quantity)->observations;
    Observations latest_first = {0}, current = {0};
    Values later_attempts = {0}; /* for each probe, the highest attempt visited so far */
    for (size_t i = all->count; i-- > 0;) {
        const Observation *observation = all->items[i];
        const Action *action = &observation->action;
        if (!is_current(ledger, observation))
            continue;
        double later_attempt = values_get(&later_attempts, action->probe->name);
        if (later_attempt > action->attempt) /* false for NaN, when there is no later attempt */
            continue;
        observations_add(&latest_first, observation);
        if (action_is_planned(action) && has_sound_point(observation))
            values_set(&later_attempts, action->probe->name, action->attempt);
    }
    for (size_t i = latest_first.count; i-- > 0;)
        observations_add(&current, latest_first.items[i]);
    observations_free(&latest_first);
    values_free(&later_attempts);
    return current;
}

Observations ledger_planned_observations(const Ledger *ledger, const Quantity *quantity) {
    Observations current = ledger_current_observations(ledger, quantity), planned = {0};
    for (size_t i = 0; i < current.count; i++)
        if (action_is_planned(&current.items[i]->action))
            observations_add(&planned, current.items[i]);
    observations_free(&current);
    return planned;
}
