/* Compares what the driver reports first. Masking SMs or locking the clock changes nothing that the
 * driver reports, so the SM count and the clock are then measured again briefly. */
#include "agent/loop/gpu_change.h"

/* A GPU counts as the same only if it has a UUID, and every reported value is unchanged. */
static bool reports_same_gpu(json_t *before, json_t *now) {
    if (!json_object_get(before, "uuid"))
        return false;
    const char *name;
    json_t *value;
    json_object_foreach(before, name, value) {
        if (!json_equal(value, json_object_get(now, name)))
            return false;
    }
    return true;
}

/* Returns false if there is no trusted earlier value to compare with, or no new reading. */
static bool measures_differently(const Ledger *ledger, ExperimentRunner runner, const char *id,
                                 double allowed_fraction) {
    const Conclusion *earlier = ledger_conclusion_on(ledger, id);
    if (!earlier || !status_is_measured_or_verified(earlier->verdict.status))
        return false;
    const Estimate *lead = earlier->verdict.lead;
    if (lead->probe->reducer.kind == REDUCER_SLOPE)
        return false; /* a slope cannot be read from the single point of a spot check */
    double reading = experiment_spot_check(ledger, runner, lead->observations.items[0]);
    double value = reading / earlier->quantity->unit->scale;
    return relative_gap(value, earlier->verdict.value) > allowed_fraction;
}

bool gpu_has_changed(const Ledger *ledger, ExperimentRunner runner) {
    /* A GPU that has cooled since the run stopped may clock a little higher. */
    static const double ALLOWED_CLOCK_CHANGE = 0.03;
    json_t *before = ledger->device.driver_claims;
    json_t *now = json_object_get(worker_description(runner.worker), "claims");
    return !reports_same_gpu(before, now) || measures_differently(ledger, runner, SM_QUANTITY, 0) ||
           measures_differently(ledger, runner, CLOCK_QUANTITY, ALLOWED_CLOCK_CHANGE);
}
