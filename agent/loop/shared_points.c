/* Searches the latest observations for the same probe and parameters. Only a method's first
 * experiment on an uncontended GPU takes points, so no sample counts twice in one estimate, and a
 * retry, a person or a model always measures anew. */
#include "agent/loop/shared_points.h"
#include "agent/ledger/verdicts.h"

enum { RECENT_OBSERVATIONS = 64 };

static bool may_share(const Action *action) {
    return action->by == BY_PLANNER && action->attempt == ATTEMPT_FIRST && !action->again &&
           !action->changes.length && !action->probe->by_model &&
           action->probe->reducer.kind == REDUCER_RISE;
}

static bool is_same_curve(const Observation *earlier, const Observation *pending) {
    return earlier->action.probe == pending->action.probe &&
           earlier->action.quantity != pending->action.quantity && may_share(&earlier->action) &&
           earlier->card == pending->card && earlier->resume_count == pending->resume_count &&
           values_equal(&earlier->inputs, &pending->inputs);
}

static bool is_first_experiment(const Ledger *ledger, const Action *action) {
    Observations earlier =
        ledger_search_history(ledger, action->quantity, action->probe, action->attempt);
    bool is_first = earlier.count == 0;
    observations_free(&earlier);
    return is_first;
}

SharedPoint find_shared_point(const Ledger *ledger, const Observation *pending,
                              const Values *parameters) {
    if (!may_share(&pending->action) || contention_was_seen(&ledger->contention) ||
        !is_first_experiment(ledger, &pending->action))
        return (SharedPoint){0};
    size_t count = ledger->observation_count;
    for (size_t i = count > RECENT_OBSERVATIONS ? count - RECENT_OBSERVATIONS : 0; i < count; i++) {
        const Observation *earlier = ledger->observations[i];
        for (size_t j = 0; j < earlier->point_count && is_same_curve(earlier, pending); j++) {
            const Point *point = &earlier->points[j];
            if (point_is_sound(point) && point->result.run_count >= pending->action.repeats &&
                values_equal(&point->parameters, parameters))
                return (SharedPoint){point, earlier->id};
        }
    }
    return (SharedPoint){0};
}
