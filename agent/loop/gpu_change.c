/* Compares what the driver reports first. Masking SMs, locking a clock or limiting the power
 * changes nothing that the driver reports, so some launches of the run are then repeated briefly,
 * and NVML's sensors are read again. templates/baseline.json lists the quantities of those
 * launches. */
#include "agent/loop/gpu_change.h"

#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/common/embedded.h"
#include "agent/ledger/claims.h"
#include "runtime/base/memory.h"

/* A GPU that has cooled since the run stopped may clock a little higher. */
static const double ALLOWED_CLOCK_CHANGE = 0.03;

/* A GPU counts as the same only if it has a UUID, and every reported value is unchanged. A
 * new --peer counts as a change too. */
static bool reports_same_gpu(json_t *before, json_t *now) {
    if (!member(before, "uuid") || (member(now, "peer_index") && !member(before, "peer_index")))
        return false;
    const char *name;
    json_t *value;
    json_object_foreach(before, name, value) {
        if (!json_equal(value, json_object_get(now, name)))
            return false;
    }
    return true;
}

/* Returns the estimate that a trusted value rests on, or NULL. */
static const Estimate *trusted_lead(const Ledger *ledger, const char *id) {
    const Conclusion *earlier = ledger_conclusion_on(ledger, id);
    if (!earlier || !status_is_measured_or_verified(earlier->verdict.status))
        return NULL;
    const Estimate *lead = earlier->verdict.lead;
    return lead && lead->from ? lead : NULL;
}

static bool sensors_differ(const json_t *before, const json_t *now) {
    static const char *const SETTINGS[] = {"memory_clock_mhz", "power_limit_w"};
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++)
        if (relative_gap(number_in(before, SETTINGS[i]), number_in(now, SETTINGS[i])) > 0.01)
            return true;
    return false;
}

/* A latency in cycles hides a change of the clock under its light load. One in nanoseconds does
 * not. */
static bool clocks_differ(const Point *before, const Point *now) {
    return relative_gap(before->samples[0].mhz, now->samples[0].mhz) > 2 * ALLOWED_CLOCK_CHANGE;
}

/* Returns false if there is no trusted earlier launch to compare with, or no new reading. */
static bool measures_differently(const Ledger *ledger, ExperimentRunner runner, const char *id) {
    const Estimate *lead = trusted_lead(ledger, id);
    if (!lead)
        return false;
    const Observation *earlier = lead->observations.items[lead->observations.count - 1];
    const Quantity *quantity = earlier->action.quantity;
    double allowed =
        quantity->pick == PICK_SETTLED ? ALLOWED_CLOCK_CHANGE : 1.5 * quantity->tolerance;
    Point now;
    bool differs = false;
    if (experiment_spot_check(ledger, runner, earlier, &lead->from->parameters, &now)) {
        differs = now.result.outcome == OUTCOME_REFUSED;
        if (point_is_sound(&now))
            differs = relative_gap(point_reading(lead->probe, &now),
                                   point_reading(lead->probe, lead->from)) > allowed;
        if (point_is_sound(&now) && clocks_differ(lead->from, &now))
            differs = true;
        if (sensors_differ(ledger_sensors(ledger), now.result.sensors))
            differs = true;
    }
    point_free(&now);
    return differs;
}

/* Repeats the run's first contention check. Another process slows a launch, but changes no GPU. */
static bool is_time_sliced(const Ledger *ledger, ExperimentRunner runner) {
    const Quantity *share = ledger_quantity(ledger, TIME_SHARE_QUANTITY);
    const Observations *checks = &ledger_history(ledger, share)->observations;
    if (!checks->count)
        return false;
    Observation check = *checks->items[0];
    Point now;
    bool was_read = experiment_spot_check(ledger, runner, &check, &check.action.parameters, &now);
    check.points = &now;
    check.point_count = 1;
    bool is_sliced = was_read && observation_shows_slices(&check);
    point_free(&now);
    return is_sliced;
}

bool gpu_has_changed(const Ledger *ledger, ExperimentRunner runner) {
    json_t *now = json_object_get(worker_description(runner.worker), "claims");
    if (!reports_same_gpu(ledger->device.driver_claims, now))
        return true;
    const json_t *ids = member(embedded_table("baseline.json"), "checked_on_resume");
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const char *id = string_at(ids, i);
        if (measures_differently(ledger, runner, id) &&
            !(quantity_suffers_from_contention(ledger_quantity(ledger, id)) &&
              is_time_sliced(ledger, runner)))
            return true;
    }
    return false;
}
