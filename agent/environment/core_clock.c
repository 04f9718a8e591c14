/* Finds clock_limited for the SMs, by comparing the clock measured under load with the rated clock.
 * Running above the rated clock is normal on architectures that boost. A clock below it is taken to
 * be throttled if NVML says so or a light load runs faster than a heavy one, and otherwise to be
 * locked. */
#include <math.h>

#include "agent/environment/checks.h"
#include "runtime/base/memory.h"

/* Under load, a healthy clock may drop this fraction below the rated clock. */
static const double NORMAL_DROP = 0.05;
/* A GPU that boosts and is not held back runs at this fraction of NVML's maximum, or faster. */
static const double LOWEST_UNLOCKED_FRACTION = 0.68;
/* NVML's clock sensor is called wrong if it is this fraction away from the measured clock. */
static const double SENSOR_TOLERANCE = 0.1;

typedef enum { CAUSE_UNKNOWN, CAUSE_LOCK, CAUSE_POWER, CAUSE_TEMPERATURE, CAUSE_THROTTLING } Cause;

static const struct {
    const char *id, *explanation;
} CAUSES[] = {
    [CAUSE_UNKNOWN] = {"unknown", NULL},
    [CAUSE_LOCK] = {"lock", "The clock does not change with the load, so it is locked."},
    [CAUSE_POWER] = {"power", "The clock is throttled by power."},
    [CAUSE_TEMPERATURE] = {"temperature", "The clock is throttled by temperature."},
    [CAUSE_THROTTLING] = {"throttling", "The clock is throttled."},
};

/* What was seen of the clock. */
typedef struct {
    const Conclusion *conclusion;
    double heavy_load_mhz, light_load_mhz; /* the second is NaN if no light load ran */
    const json_t *throttle_reasons;        /* NVML's, or NULL */
    Cause cause;                           /* why the clock is low, if it is */
} ClockState;

typedef struct {
    double mhz;
    ClaimSource source;
} RatedClock;

/* The highest clock during any contention check. Those keep a single thread busy, which is the
 * lightest load that there is. */
static double light_load_mhz(const Ledger *ledger) {
    Observations checks =
        ledger_planned_observations(ledger, ledger_quantity(ledger, TIME_SHARE_QUANTITY));
    double fastest = NAN;
    for (size_t i = 0; i < checks.count; i++) {
        const Point *point = checks.items[i]->points;
        if (!point || !point_is_sound(point))
            continue;
        Series clocks = {0};
        for (size_t run = 0; run < point->result.run_count; run++)
            if (!isnan(point->samples[run].mhz))
                series_add(&clocks, point->samples[run].mhz);
        fastest = fmax(fastest, series_median(clocks));
        series_free(&clocks);
    }
    observations_free(&checks);
    return round_significant(fastest, 5);
}

/* Nearly the highest clock of the sustained load. At its start the GPU is still cool, and runs as
 * fast as it would under a light load. */
static double clock_while_cool_mhz(const Conclusion *clock) {
    double fastest = NAN;
    for (size_t i = 0; i < clock->verdict.estimate_count; i++)
        fastest = fmax(fastest, series_quantile(clock->verdict.estimates[i].held_values, 0.98));
    return fastest;
}

/* These limits may hold the clock at one value whatever the load, just as a lock does. */
static bool has_steady_limit(const json_t *reasons) {
    static const char *const limits[] = {"board_limit", "reliability", "sync_boost", "other"};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (strings_contain(reasons, limits[i]))
            return true;
    return false;
}

static Cause find_cause(const ClockState *state) {
    const json_t *reasons = state->throttle_reasons;
    bool ran_light_load = !isnan(state->light_load_mhz);
    double fastest = fmax(state->light_load_mhz, clock_while_cool_mhz(state->conclusion));
    bool follows_load = ran_light_load && fastest > state->heavy_load_mhz * (1 + CLAIM_TOLERANCE);
    if (strings_contain(reasons, "temperature"))
        return CAUSE_TEMPERATURE;
    if (strings_contain(reasons, "power") || strings_contain(reasons, "power_brake"))
        return CAUSE_POWER;
    if (strings_contain(reasons, "hardware") || follows_load)
        return CAUSE_THROTTLING;
    if (strings_contain(reasons, "setting") || strings_contain(reasons, "display_setting"))
        return CAUSE_LOCK;
    if (has_steady_limit(reasons))
        return CAUSE_THROTTLING;
    return ran_light_load ? CAUSE_LOCK : CAUSE_UNKNOWN;
}

static void explain_cause(const ClockState *state, Text *summary) {
    if (!isnan(state->light_load_mhz))
        text_add(summary, " Under a light load they run at %.5g MHz.", state->light_load_mhz);
    if (CAUSES[state->cause].explanation)
        text_add(summary, " %s", CAUSES[state->cause].explanation);
    Text reasons = {0};
    for (size_t i = 0; string_at(state->throttle_reasons, i); i++)
        text_join(&reasons, ", ", "%.40s", string_at(state->throttle_reasons, i));
    if (reasons.length)
        text_add(summary, " NVML reports these throttle reasons: %s.", reasons.data);
    text_free(&reasons);
}

static const char *title_of(RatedClock rated) {
    return rated.source == SOURCE_NVML ? "NVML's maximum clock" : "the driver's rated clock";
}

static void record_limited_clock(CheckContext *context, const ClockState *state, RatedClock rated) {
    Text summary = {0};
    text_add(&summary, "Under load the SMs run at %.5g MHz, but %s is %.5g MHz.",
             state->heavy_load_mhz, title_of(rated), rated.mhz);
    explain_cause(state, &summary);
    if (isnan(nvml_max_mhz(context->ledger)))
        text_add(&summary, " Without NVML, sonde cannot rule out that the rated clock is wrong.");
    json_t *details =
        record_finding(context, ENV_CLOCK_LIMITED, &summary, &state->conclusion->cited);
    put_string(details, "clock", "core");
    put_string(details, "cause", CAUSES[state->cause].id);
    put_number(details, "measured_mhz", state->heavy_load_mhz);
    put_number(details, "light_load_mhz", state->light_load_mhz);
    put_number(details, "rated_mhz", rated.mhz);
    put_string(details, "rated_source", SOURCE_NAMES[rated.source]);
}

static double lowest_normal_mhz(const Ledger *ledger, const ClockState *state, RatedClock rated) {
    /* NVML's maximum includes the boost, so it lies above the true rated clock. */
    if (rated.source == SOURCE_NVML && may_boost(ledger))
        return rated.mhz / MOST_BOOST;
    double allowed_drop = state->cause == CAUSE_LOCK ? CLAIM_TOLERANCE : NORMAL_DROP;
    return rated.mhz * (1 - allowed_drop);
}

/* The rated clock alone can miss a lock: it may be falsified to match the lock, and a lock may lie
 * above it. NVML's maximum shows both cases. */
static bool is_locked_below_maximum(const ClockState *state, double maximum_mhz) {
    bool nvml_confirms = strings_contain(state->throttle_reasons, "setting");
    double fraction = nvml_confirms ? 1 - CLAIM_TOLERANCE : LOWEST_UNLOCKED_FRACTION;
    return state->cause == CAUSE_LOCK && state->heavy_load_mhz < fraction * maximum_mhz;
}

/* A disputed clock is enough to raise a finding, but not to rule one out. */
static void record_normal_clock(CheckContext *context, const ClockState *state, RatedClock rated) {
    if (!status_is_measured_or_verified(state->conclusion->verdict.status))
        return;
    json_t *figures = record_normal(context, ENV_CLOCK_LIMITED, CLOCK_QUANTITY,
                                    "No lock on the core clock was found: under load the SMs run "
                                    "at %.5g MHz, and %s is %.5g MHz.",
                                    state->heavy_load_mhz, title_of(rated), rated.mhz);
    put_number(figures, "measured_mhz", state->heavy_load_mhz);
    put_number(figures, "rated_mhz", rated.mhz);
    put_string(figures, "rated_source", SOURCE_NAMES[rated.source]);
}

static void compare_with_rated(CheckContext *context, const Conclusion *clock, RatedClock rated) {
    const Ledger *ledger = context->ledger;
    ClockState state = {.conclusion = clock,
                        .heavy_load_mhz = clock->verdict.value,
                        .light_load_mhz = light_load_mhz(ledger),
                        .throttle_reasons = member(ledger_sensors(ledger), "restraints")};
    state.cause = find_cause(&state);
    RatedClock maximum = {nvml_max_mhz(ledger), SOURCE_NVML};
    if (state.heavy_load_mhz < lowest_normal_mhz(ledger, &state, rated))
        record_limited_clock(context, &state, rated);
    else if (is_locked_below_maximum(&state, maximum.mhz))
        record_limited_clock(context, &state, maximum);
    else
        record_normal_clock(context, &state, rated);
}

/* Shows the wrong value beside the measured clock, or beside NVML's maximum if it was falsified to
 * equal the measured clock. */
static void record_wrong_rated_clock(CheckContext *context, const Conclusion *clock, double mhz) {
    double maximum = nvml_max_mhz(context->ledger);
    if (relative_gap(mhz, clock->verdict.value) > CLAIM_TOLERANCE)
        record_wrong_quantity(context, SOURCE_DRIVER, clock);
    else if (!isnan(maximum))
        record_mismatch(context,
                        (Mismatch){SOURCE_DRIVER, "the rated clock", "MHz", .reported = mhz,
                                   .actual = maximum, .actual_is_from_nvml = true});
}

static void check_clock_sensor(CheckContext *context, const Conclusion *clock) {
    double sensed = claimed_number(context->ledger, SOURCE_SENSORS, "clock_mhz");
    if (clock->verdict.status == STATUS_VERIFIED &&
        relative_gap(sensed, clock->verdict.value) > SENSOR_TOLERANCE)
        record_mismatch(context,
                        (Mismatch){SOURCE_NVML, CLOCK_QUANTITY, "MHz", .reported = sensed,
                                   .actual = clock->verdict.value, .basis = &clock->cited});
}

void check_core_clock(CheckContext *context) {
    const Ledger *ledger = context->ledger;
    const Conclusion *clock =
        require_conclusion(context, ENV_CLOCK_LIMITED, CLOCK_QUANTITY, STATUS_DISPUTED);
    if (!clock)
        return;
    double by_driver = claimed_value(ledger, SOURCE_DRIVER, clock->quantity);
    bool is_credible = rated_clock_is_credible(ledger, by_driver);
    if (!is_credible && !isnan(by_driver))
        record_wrong_rated_clock(context, clock, by_driver);
    check_clock_sensor(context, clock);
    if (is_credible)
        compare_with_rated(context, clock, (RatedClock){by_driver, SOURCE_DRIVER});
    else if (!isnan(nvml_max_mhz(ledger)))
        compare_with_rated(context, clock, (RatedClock){nvml_max_mhz(ledger), SOURCE_NVML});
    else
        record_skipped_check(context, ENV_CLOCK_LIMITED, "rating",
                             "Neither the driver nor NVML reports a plausible rated clock.");
}
