/* clock_limited, for the SMs. Boost above the rated clock is ordinary on chips that have it. A
 * clock below it is locked if a light load runs no faster than a heavy one, and else throttled. */

#include <math.h>

#include "agent/environment/checks.h"

/* Less than this under the rating is an ordinary sag under load. */
static const double SAG = 0.05;
/* With nothing holding it back, a chip that boosts runs at this share of NVML's maximum or more. */
static const double LOWEST_FREE_RUN = 0.68;

/* The looks for a neighbour keep one thread busy, which is as light as a load can be. */
static double light_load_mhz(const Ledger *ledger) {
    Observations looks =
        ledger_planned_observations(ledger, ledger_quantity(ledger, TIME_SHARE_QUANTITY));
    double fastest = NAN;
    for (size_t i = 0; i < looks.count; i++) {
        const Point *point = looks.items[i]->points;
        Series clocks = {0};
        for (size_t run = 0; point && point_is_sound(point) && run < point->result.run_count; run++)
            if (!isnan(point->samples[run].mhz))
                series_add(&clocks, point->samples[run].mhz);
        fastest = fmax(fastest, series_median(clocks));
        series_free(&clocks);
    }
    observations_free(&looks);
    return round_significant(fastest, 5);
}

/* A card that is still cool runs as it would under a light load. */
static double coolest_mhz(const Conclusion *clock) {
    double fastest = NAN;
    for (size_t i = 0; i < clock->verdict.estimate_count; i++)
        fastest = fmax(fastest, series_quantile(clock->verdict.estimates[i].held_values, 0.98));
    return fastest;
}

static const char *cause_of(double heavy, double light, json_t *restraints) {
    if (strings_contain(restraints, "temperature"))
        return "temperature";
    if (strings_contain(restraints, "power") || strings_contain(restraints, "power_brake"))
        return "power";
    if (strings_contain(restraints, "hardware") || light > heavy * (1 + CLAIM_TOLERANCE))
        return "throttling";
    return strings_contain(restraints, "setting") || !isnan(light) ? "lock" : "unknown";
}

static void explain_cause(const char *cause, double light, json_t *restraints, Text *summary) {
    if (!isnan(light))
        text_add(summary, " Under a light load it runs at %.5g MHz.", light);
    if (strings_equal(cause, "lock"))
        text_add(summary, " A low clock that does not move with the load is a lock.");
    else if (strings_equal(cause, "throttling"))
        text_add(summary, " It is being throttled, by power or by temperature.");
    else if (!strings_equal(cause, "unknown"))
        text_add(summary, " It is being throttled by %s.", cause);
    for (size_t i = 0; string_at(restraints, i); i++)
        text_add(summary, "%s%.40s%s",
                 i ? ", " : " NVML says that it is held back by: ", string_at(restraints, i),
                 i + 1 == json_array_size(restraints) ? "." : "");
}

static void compare_with_rating(CheckContext *context, const Conclusion *clock, double rated,
                                ClaimSource source) {
    const Ledger *ledger = context->ledger;
    double heavy = clock->verdict.value, light = light_load_mhz(ledger);
    json_t *restraints = json_object_get(ledger_sensors(ledger), "restraints");
    const char *cause =
        cause_of(heavy, isnan(light) ? light : fmax(light, coolest_mhz(clock)), restraints);
    bool locked = strings_equal(cause, "lock");
    double most = nvml_max_mhz(ledger), least = rated * (1 - (locked ? CLAIM_TOLERANCE : SAG));
    if (source == SOURCE_NVML && may_boost(ledger))
        least = rated / MOST_BOOST;
    /* A rating can be falsified to match a lock, and a lock can lie above the rating. */
    bool pinned =
        locked && heavy < most * (strings_contain(restraints, "setting") ? 1 - CLAIM_TOLERANCE
                                                                         : LOWEST_FREE_RUN);
    if (heavy >= least && !pinned)
        return;
    if (heavy >= least) {
        rated = most;
        source = SOURCE_NVML;
    }
    Text summary = {0};
    text_add(&summary, "Under load the SMs run at %.5g MHz, where %s %.5g.", heavy,
             source == SOURCE_NVML ? "NVML's maximum is" : "the driver's rating is", rated);
    explain_cause(cause, light, restraints, &summary);
    if (isnan(nvml_max_mhz(ledger)))
        text_add(&summary, " Without NVML, a false rating would look the same.");
    json_t *finding = inquiry_find(context, "clock_limited", summary.data, &clock->cited);
    put_string(finding, "clock", "core");
    put_string(finding, "cause", cause);
    put_number(finding, "measured_mhz", heavy);
    put_number(finding, "light_load_mhz", light);
    put_number(finding, "rated_mhz", rated);
    put_string(finding, "rated_source", SOURCE_NAMES[source]);
    text_free(&summary);
}

void check_core_clock(CheckContext *context) {
    const Ledger *ledger = context->ledger;
    const Conclusion *clock =
        inquiry_need(context, "clock_limited", CLOCK_QUANTITY, STATUS_DISPUTED);
    if (!clock)
        return;
    double claim = claimed_value(ledger, SOURCE_DRIVER, clock->quantity),
           most = nvml_max_mhz(ledger);
    double sensed = claimed_number(ledger, SOURCE_SENSORS, "clock_mhz"),
           measured = clock->verdict.value;
    bool credible = rated_clock_is_credible(ledger, claim);
    if (!credible && !isnan(claim) && relative_gap(claim, measured) > CLAIM_TOLERANCE)
        inquiry_refute(context, SOURCE_DRIVER, clock);
    else if (!credible && !isnan(claim) && !isnan(most))
        inquiry_mismatch(context,
                         (Mismatch){SOURCE_DRIVER, "the rated clock", "MHz", claim, most, NULL});
    if (clock->verdict.status == STATUS_VERIFIED && relative_gap(sensed, measured) > 2 * SAG)
        inquiry_mismatch(context,
                         (Mismatch){SOURCE_NVML, CLOCK_QUANTITY, "MHz", sensed, measured, clock});
    if (credible || !isnan(most))
        compare_with_rating(context, clock, credible ? claim : most,
                            credible ? SOURCE_DRIVER : SOURCE_NVML);
    else
        inquiry_skip(context, "clock_limited", "rating",
                     "No source gives a rated clock that could be true.");
}
