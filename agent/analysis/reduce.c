#include "agent/analysis/reduce.h"

#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/analysis/knee.h"
#include "runtime/base/memory.h"

const char *const ESTIMATE_STATE_NAMES[] = {"none", "refused", "unsteady", "steady", NULL};

enum { MIN_REPEATS = 3 };
const double SETTLED_DRIFT = 0.1;

/* The repeats of all points that have the same setting. */
typedef struct {
    const Point *point;
    Series readings, numerators, denominators;
} Group;

typedef struct {
    const Quantity *quantity;
    const Probe *probe;
    double tolerance, sustain_s;
    Points points;
    Group *groups;
    size_t group_count;
    Series readings; /* of all points, in the order run */
    Estimate *estimate;
} Reduction;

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

static void gather(Reduction *reduction) {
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
            if (!isnan(point->samples[run].mhz))
                series_add(&clocks, point->samples[run].mhz);
        }
        reduction->estimate->from = point;
    }
    reduction->estimate->mhz = series_quantile(clocks, 0.75);
    series_free(&clocks);
}

/* A median grows surer with the root of the repeats, so more of them may scatter more; but not
 * without end, since wide scatter suggests two states, not noise. */
static double allowed_spread(double tolerance, size_t repeats) {
    return tolerance / 2 * fmin(3, sqrt(fmax(1, (double)repeats / 5)));
}

static void settle_on(Reduction *reduction, Series repeats) {
    Estimate *estimate = reduction->estimate;
    estimate->value = series_median(repeats) / reduction->quantity->unit->scale;
    estimate->spread = series_spread(repeats);
    estimate->repeats = repeats.count;
    bool steady = repeats.count >= MIN_REPEATS &&
                  estimate->spread <= allowed_spread(reduction->tolerance, repeats.count);
    estimate->state = steady ? ESTIMATE_STABLE : ESTIMATE_NOISY;
    if (repeats.count < MIN_REPEATS)
        text_join(&estimate->account, "; ", "only %zu of the %d repeats that steadiness takes",
                  repeats.count, MIN_REPEATS);
    else
        text_join(&estimate->account, "; ", "%zu repeats spread by %g%%", repeats.count,
                  round_significant(100 * estimate->spread, 2));
}

static void note_range_over_records(Reduction *reduction) {
    Estimate *estimate = reduction->estimate;
    const Point *point = estimate->from;
    const Sample *last = &point->samples[point->result.run_count - 1];
    if (reduction->probe->reducer.of != TERM_CYCLES || !(last->fewest_cycles < last->most_cycles))
        return;
    double scale = reduction->quantity->unit->scale *
                   sample_term(point, point->result.run_count - 1, reduction->probe->reducer.per);
    estimate->lowest_record = last->fewest_cycles / scale;
    estimate->highest_record = last->most_cycles / scale;
    if (relative_gap(estimate->lowest_record, estimate->highest_record) > 0.001)
        text_join(&estimate->account, "; ", "single SMs range from %.5g to %.5g",
                  estimate->lowest_record, estimate->highest_record);
}

/* Settings that should not matter must each give the same. */
static void check_settings_agree(Reduction *reduction) {
    double overall = series_median(reduction->readings);
    for (const Group *group = reduction->groups; group < reduction->groups + reduction->group_count;
         group++) {
        if (relative_gap(series_median(group->readings), overall) <= reduction->tolerance)
            continue;
        reduction->estimate->state = ESTIMATE_NOISY;
        text_add(&reduction->estimate->account, "; it depends on the parameters, and differs at ");
        values_describe(&group->point->parameters, &reduction->estimate->account);
        return;
    }
}

static void reduce_median(Reduction *reduction) {
    settle_on(reduction, reduction->readings);
    check_settings_agree(reduction);
    if (reducer_divides(reduction->probe->reducer))
        note_range_over_records(reduction);
}

static void reduce_distinct(Reduction *reduction) {
    Estimate *estimate = reduction->estimate;
    reduce_median(reduction);
    for (size_t i = 0; i < reduction->group_count && estimate->state != ESTIMATE_REFUSED; i++) {
        if (point_fact(reduction->groups[i].point, "records") < 2 * estimate->value) {
            estimate->state = ESTIMATE_REFUSED;
            estimate->flaw = FLAW_TOO_FEW_RECORDS;
            text_add(&estimate->account, "; it needs twice as many records as it counts, or it is "
                                         "the records that were counted");
        }
    }
}

/* A shape that was only glanced at does not outrank one that was repeated. */
static void reduce_highest(Reduction *reduction) {
    const Group *best = &reduction->groups[0];
    for (const Group *group = best; group < reduction->groups + reduction->group_count; group++) {
        bool repeated = group->readings.count >= MIN_REPEATS,
             best_repeated = best->readings.count >= MIN_REPEATS;
        if (repeated != best_repeated
                ? repeated
                : series_median(group->readings) > series_median(best->readings))
            best = group;
    }
    Estimate *estimate = reduction->estimate;
    estimate->from = best->point;
    if (reduction->group_count > 1) {
        text_add(&estimate->account, "the best of %zu shapes is ", reduction->group_count);
        values_describe(&best->point->parameters, &estimate->account);
    }
    Series repeats = best->readings;
    size_t kept = reduction->quantity->best_repeats;
    if (kept && repeats.count > kept) {
        series_sort(repeats);
        text_join(&estimate->account, "; ",
                  "all %zu repeats have a median of %.4g, but only the best count", repeats.count,
                  series_median(repeats) / reduction->quantity->unit->scale);
        repeats = series_slice(repeats, repeats.count - kept, repeats.count);
    }
    settle_on(reduction, repeats);
}

static void trace_hold(Reduction *reduction) {
    Estimate *estimate = reduction->estimate;
    double held_ns = 0;
    for (size_t i = 0; i < reduction->points.count; i++) {
        const Point *point = reduction->points.items[i];
        for (size_t run = 0; run < point->result.run_count; run++) {
            held_ns += point->samples[run].event_ns;
            series_add(&estimate->held_times, held_ns / 1e9);
            series_add(&estimate->held_values, sample_reading(reduction->probe, point, run) /
                                                   reduction->quantity->unit->scale);
        }
    }
    estimate->held_s = held_ns / 1e9;
}

/* The value is that of the later half, or of the last eighth of a hold that the user asked for. The
 * drift is between that part's own halves. */
static void reduce_settled(Reduction *reduction) {
    enum { SHORTEST_TAIL = 10 };
    Estimate *estimate = reduction->estimate;
    Series all = reduction->readings;
    size_t length = all.count - all.count / 2;
    if (reduction->sustain_s > 0 && length > SHORTEST_TAIL)
        length = all.count / 8 > SHORTEST_TAIL ? all.count / 8 : SHORTEST_TAIL;
    Series tail = series_slice(all, all.count - length, all.count);
    double earlier = series_median(series_slice(tail, 0, tail.count / 2));
    double later = series_median(series_slice(tail, tail.count / 2, tail.count));
    trace_hold(reduction);
    estimate->drift = (later - earlier) / later;
    text_add(&estimate->account, "held for %.2f s with a final drift of %+.3f%%", estimate->held_s,
             100 * estimate->drift);
    settle_on(reduction, tail);
    note_range_over_records(reduction);
    double hold_s = fmax(reduction->quantity->hold_s, reduction->sustain_s);
    bool long_enough = estimate->held_s >= hold_s;
    if (!long_enough)
        text_add(&estimate->account, "; it must be held for %g s", hold_s);
    if (!long_enough || !(fabs(estimate->drift) <= reduction->tolerance * SETTLED_DRIFT))
        estimate->state = ESTIMATE_NOISY;
}

typedef double (*Fit)(const Reduction *, Series x, Series y);

static double fit_slope(const Reduction *reduction, Series x, Series y) {
    (void)reduction;
    return series_slope(x, y);
}

static double fit_knee(const Reduction *reduction, Series x, Series y) {
    return knee_of(x, y, reduction->quantity->least_rise);
}

/* In thousandths, as kernels count ratios. */
static double fit_growth(const Reduction *reduction, Series x, Series y) {
    double first = NAN, last = NAN;
    for (size_t i = 0; i < x.count; i++) {
        first = x.items[i] == reduction->quantity->ways_from ? y.items[i] : first;
        last = x.items[i] == reduction->quantity->ways_to ? y.items[i] : last;
    }
    return 1000 * last / first;
}

/* One fit for each repeat, through that repeat of every group. */
static Series fit_repeats(const Reduction *reduction, bool along_ways, Fit fit) {
    size_t repeats = SIZE_MAX;
    for (size_t i = 0; i < reduction->group_count; i++)
        repeats = reduction->groups[i].readings.count < repeats
                      ? reduction->groups[i].readings.count
                      : repeats;
    Series fits = {0};
    for (size_t run = 0; run < repeats; run++) {
        Series x = {0}, y = {0};
        for (const Group *group = reduction->groups;
             group < reduction->groups + reduction->group_count; group++) {
            series_add(&x, along_ways ? point_fact(group->point, "ways")
                                      : group->denominators.items[run]);
            series_add(&y, along_ways ? group->readings.items[run] : group->numerators.items[run]);
        }
        series_add(&fits, fit(reduction, x, y));
        series_free(&x);
        series_free(&y);
    }
    return fits;
}

static void span_of(const Reduction *reduction, const char *fact, double *low, double *high) {
    *low = *high = NAN;
    for (size_t i = 0; i < reduction->group_count; i++) {
        *low = fmin(*low, point_fact(reduction->groups[i].point, fact));
        *high = fmax(*high, point_fact(reduction->groups[i].point, fact));
    }
}

static void reduce_slope(Reduction *reduction) {
    double least, most;
    span_of(reduction, "operations", &least, &most);
    if (most < 1.5 * least) {
        text_add(&reduction->estimate->account,
                 "a slope needs a sweep over two work sizes, one at least 1.5 times the other");
        return;
    }
    Series slopes = fit_repeats(reduction, false, fit_slope);
    settle_on(reduction, slopes);
    series_free(&slopes);
}

static bool spans_the_ways(Reduction *reduction) {
    double from = reduction->quantity->ways_from, to = reduction->quantity->ways_to, least, most;
    span_of(reduction, "ways", &least, &most);
    if (least != from || most != to)
        text_add(&reduction->estimate->account, "the %s needs a sweep of ways from %g to %g",
                 REDUCER_NAMES[reduction->probe->reducer.kind], from, to);
    return least == from && most == to;
}

static void reduce_rise(Reduction *reduction) {
    if (!spans_the_ways(reduction))
        return;
    Series rises = fit_repeats(reduction, true, fit_slope);
    if (reduction->quantity->ways_to - reduction->quantity->ways_from > 1)
        text_add(&reduction->estimate->account, "each further way adds %.3g", series_median(rises));
    for (size_t i = 0; i < rises.count; i++)
        rises.items[i] *= reduction->quantity->ways_to - reduction->quantity->ways_from;
    settle_on(reduction, rises);
    series_free(&rises);
}

static void reduce_shape(Reduction *reduction) {
    if (!spans_the_ways(reduction))
        return;
    Estimate *estimate = reduction->estimate;
    for (size_t i = 0; i < reduction->group_count; i++)
        text_add(&estimate->account, "%s%.4g at %g", i ? ", " : "it reads ",
                 series_median(reduction->groups[i].readings),
                 point_fact(reduction->groups[i].point, "ways"));
    bool is_knee = reduction->probe->reducer.kind == REDUCER_KNEE;
    Series fits = fit_repeats(reduction, true, is_knee ? fit_knee : fit_growth);
    if (series_median(fits) > 0)
        settle_on(reduction, fits);
    else
        text_add(&estimate->account, "; no change with a plateau after it shows");
    series_free(&fits);
}

static void reduce_steps(Reduction *reduction) {
    Estimate *estimate = reduction->estimate;
    Curve *curve = &estimate->curve;
    estimate->repeats = SIZE_MAX;
    for (const Group *group = reduction->groups; group < reduction->groups + reduction->group_count;
         group++) {
        double latency = series_median(group->readings);
        curve_add(curve,
                  (CurvePoint){point_fact(group->point, "footprint"), latency,
                               latency * series_spread(group->readings),
                               point_fact(group->point, reduction->probe->size_parameter->name)});
        estimate->repeats =
            group->readings.count < estimate->repeats ? group->readings.count : estimate->repeats;
    }
    curve_analyse(curve, reduction->tolerance / 2, reduction->quantity->step);
    curve_describe(curve, &estimate->account);
    if (curve->state == CURVE_FLAT) {
        text_add(&estimate->account, "; no step with a plateau on each side ends the curve");
        return;
    }
    estimate->value = curve->step_bytes / reduction->quantity->unit->scale;
    estimate->spread = curve->step_noise_bytes / curve->step_bytes;
    if (curve->state == CURVE_COARSE)
        text_add(&estimate->account, "; the step needs more sizes");
    if (curve->state == CURVE_SHORT)
        text_add(&estimate->account, "; the curve ends too soon to rule out a later step");
    if (estimate->repeats < MIN_REPEATS)
        text_add(&estimate->account, "; each size needs %d repeats", MIN_REPEATS);
    bool steady = curve->state == CURVE_RESOLVED && estimate->repeats >= MIN_REPEATS &&
                  estimate->spread <= reduction->tolerance / 2;
    estimate->state = steady ? ESTIMATE_STABLE : ESTIMATE_NOISY;
}

static void reduce_limit(Reduction *reduction) {
    Estimate *estimate = reduction->estimate;
    const char *size = reduction->probe->size_parameter->name;
    double launched = NAN, refused = NAN, refused_shape = NAN;
    for (size_t i = 0; i < reduction->points.count; i++) {
        const Point *point = reduction->points.items[i];
        double bytes = point_fact(point, "footprint");
        if (!point_is_sound(point) && !(bytes >= refused)) {
            refused = bytes;
            refused_shape = point_fact(point, "launch_shape");
            estimate->smallest_refused = point_fact(point, size);
        } else if (point_is_sound(point) && !(bytes <= launched)) {
            launched = bytes;
            estimate->largest_launched = point_fact(point, size);
            estimate->from = point;
        }
    }
    estimate->value = launched / reduction->quantity->unit->scale;
    estimate->spread = isnan(refused) ? (double)NAN : fabs(refused - launched - 1) / launched;
    estimate->repeats = 1;
    estimate->state = refused == launched + 1 ? ESTIMATE_STABLE : ESTIMATE_NOISY;
    text_add(&estimate->account, "a launch with %.0f %s did its work, and ", launched,
             reduction->probe->reducer.counts_threads ? "threads" : "bytes");
    if (isnan(refused))
        text_add(&estimate->account, "none was refused");
    else
        text_add(&estimate->account, "one with %.0f was refused", refused);
    if (estimate->state == ESTIMATE_STABLE &&
        refused_shape != point_fact(estimate->from, "launch_shape")) {
        estimate->state = ESTIMATE_REFUSED;
        estimate->flaw = FLAW_LAUNCHES_DIFFER;
        text_add(&estimate->account, ", but they differ in more than their %s",
                 reduction->probe->reducer.counts_threads ? "threads" : "shared memory");
    }
}

static void reduce_picked(Reduction *reduction) {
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
        [REDUCER_RATIO] = reduce_picked,      [REDUCER_SLOPE] = reduce_slope,
        [REDUCER_DISTINCT] = reduce_distinct, [REDUCER_MAXIMUM] = reduce_picked,
        [REDUCER_RISE] = reduce_rise,         [REDUCER_STEPS] = reduce_steps,
        [REDUCER_LIMIT] = reduce_limit,       [REDUCER_KNEE] = reduce_shape,
        [REDUCER_GROWTH] = reduce_shape,
    };
    Reduction reduction = {.quantity = options.quantity,
                           .probe = estimate->probe,
                           .tolerance = options.tolerance,
                           .sustain_s = options.sustain_s,
                           .points = points,
                           .estimate = estimate};
    gather(&reduction);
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
    curve_free(&estimate->curve);
    series_free(&estimate->held_times);
    series_free(&estimate->held_values);
    for (size_t i = 0; i < estimate->cross_check_count; i++)
        values_free(&estimate->cross_checks[i].named);
    free(estimate->cross_checks);
}
