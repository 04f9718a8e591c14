/* Groups a method's readings by the parameters that they ran with, and hands the groups to the
 * reducer that the probe's manifest names. The reducers are in reduce_repeats.c and reduce_sweep.c.
 */
#include "agent/analysis/reduce.h"

#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/analysis/reducers.h"
#include "runtime/base/memory.h"

const char *const ESTIMATE_STATE_NAMES[] = {
    [ESTIMATE_NONE] = "none",
    [ESTIMATE_REFUSED] = "refused",
    [ESTIMATE_NOISY] = "unsteady",
    [ESTIMATE_STABLE] = "steady",
    NULL,
};
ASSERT_NAMES_END_AT(ESTIMATE_STATE_NAMES, ESTIMATE_STABLE);

/* A latency curve has one point for each footprint, whatever the other parameters were. */
static bool same_setting(const Probe *probe, const Point *a, const Point *b) {
    if (probe->reducer.kind == REDUCER_STEPS)
        return point_fact(a, "footprint") == point_fact(b, "footprint");
    return values_equal(&a->parameters, &b->parameters);
}

static Group *group_for(Reduction *reduction, const Point *point) {
    for (size_t i = 0; i < reduction->group_count; i++)
        if (same_setting(reduction->probe, reduction->groups[i].point, point))
            return &reduction->groups[i];
    Group *group = PUSH(reduction->groups, reduction->group_count);
    group->point = point;
    return group;
}

static void group_readings(Reduction *reduction) {
    const Probe *probe = reduction->probe;
    Series clocks = {0};
    for (size_t i = 0; i < reduction->points.count; i++) {
        const Point *point = reduction->points.items[i];
        if (!point_is_sound(point))
            continue;
        Group *group = group_for(reduction, point);
        for (size_t run = 0; run < point->result.run_count; run++) {
            series_add(&reduction->readings, sample_reading(probe, point, run));
            series_add(&group->readings, sample_reading(probe, point, run));
            series_add(&group->numerators, sample_term(point, run, probe->reducer.of));
            series_add(&group->denominators, sample_term(point, run, probe->reducer.per));
            const Sample *sample = &point->samples[run];
            if (isnan(sample->mhz))
                continue;
            series_add(&clocks, sample->mhz);
            reduction->estimate->timed_cycles += sample->record_ns * sample->mhz / 1e3;
            reduction->estimate->timed_ns += sample->record_ns;
        }
        reduction->estimate->from = point;
    }
    /* Checks use this clock in upper bounds on rates, so a value near the top is taken. */
    reduction->estimate->mhz = series_quantile(clocks, 0.75);
    series_free(&clocks);
}

/* For these reducers, the quantity's "pick" key says which of the readings gives the value. */
static void reduce_by_pick(Reduction *reduction) {
    static void (*const by_pick[])(Reduction *) = {[PICK_MEDIAN] = reduce_median,
                                                   [PICK_HIGHEST] = reduce_highest,
                                                   [PICK_SETTLED] = reduce_settled};
    by_pick[reduction->quantity->pick](reduction);
}

Estimate estimate_begin(const Probe *probe, bool planned) {
    return (Estimate){.probe = probe,
                      .planned = planned,
                      .value = NAN,
                      .spread = NAN,
                      .mhz = NAN,
                      .lowest_record = NAN,
                      .highest_record = NAN,
                      .held_s = NAN,
                      .drift = NAN,
                      .largest_launched = NAN,
                      .smallest_refused = NAN};
}

void reduce(ReduceOptions options, Points points, Estimate *estimate) {
    static void (*const reducers[])(Reduction *) = {
        [REDUCER_RATIO] = reduce_by_pick,     [REDUCER_SLOPE] = reduce_slope,
        [REDUCER_DISTINCT] = reduce_distinct, [REDUCER_MAXIMUM] = reduce_by_pick,
        [REDUCER_RISE] = reduce_rise,         [REDUCER_STEPS] = reduce_steps,
        [REDUCER_LIMIT] = reduce_limit,       [REDUCER_KNEE] = reduce_knee,
        [REDUCER_GROWTH] = reduce_growth,
    };
    Reduction reduction = {.quantity = options.quantity,
                           .probe = estimate->probe,
                           .tolerance = options.tolerance,
                           .sustain_s = options.sustain_s,
                           .step = options.step,
                           .points = points,
                           .estimate = estimate};
    group_readings(&reduction);
    if (reduction.group_count)
        reducers[estimate->probe->reducer.kind](&reduction);
    for (size_t i = 0; i < reduction.group_count; i++) {
        series_free(&reduction.groups[i].readings);
        series_free(&reduction.groups[i].numerators);
        series_free(&reduction.groups[i].denominators);
    }
    free(reduction.groups);
    series_free(&reduction.readings);
}

void estimate_free(Estimate *estimate) {
    observations_free(&estimate->observations);
    text_free(&estimate->account);
    assurance_free(&estimate->assurance);
    curve_free(&estimate->curve);
    series_free(&estimate->held_times);
    series_free(&estimate->held_values);
    for (size_t i = 0; i < estimate->cross_check_count; i++)
        values_free(&estimate->cross_checks[i].named);
    free(estimate->cross_checks);
}
