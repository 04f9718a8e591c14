/* The reducers that take a value from how the readings change over a sweep of one parameter. A
 * slope is fitted over the amount of work. A rise, a knee and a growth are fitted over the
 * workload's "ways", which is a conflict degree or a stride. A step and a limit are located along
 * the footprint. A fit is made once for each repeat, so that the fits' scatter shows the noise. */
#include <math.h>

#include "agent/analysis/reducers.h"

/* Turns one repeat's curve into a number. */
typedef double (*Fit)(const Quantity *, Series x, Series y);

typedef enum {
    NUMERATOR_BY_DENOMINATOR, /* such as cycles against operations */
    READING_BY_WAYS,
} Axes;

static double fit_slope(const Quantity *quantity, Series x, Series y) {
    (void)quantity;
    return series_slope(x, y);
}

static double fit_knee(const Quantity *quantity, Series x, Series y) {
    return knee_of(x, y, quantity->least_rise);
}

/* Returns the last reading over the first, in thousandths, which is how the units "ratio" and "%"
 * expect a reading. */
static double fit_growth(const Quantity *quantity, Series x, Series y) {
    double first = NAN, last = NAN;
    for (size_t i = 0; i < x.count; i++) {
        if (x.items[i] == quantity->ways_from)
            first = y.items[i];
        if (x.items[i] == quantity->ways_to)
            last = y.items[i];
    }
    return 1000 * last / first;
}

static size_t fewest_repeats(const Reduction *reduction) {
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < reduction->group_count; i++)
        if (reduction->groups[i].readings.count < fewest)
            fewest = reduction->groups[i].readings.count;
    return fewest;
}

/* Fits one curve through the first repeat of every group, one through the second, and so on. */
static Series fit_each_repeat(const Reduction *reduction, Axes axes, Fit fit) {
    size_t repeats = fewest_repeats(reduction);
    Series fits = {0};
    for (size_t run = 0; run < repeats; run++) {
        Series x = {0}, y = {0};
        for (size_t i = 0; i < reduction->group_count; i++) {
            const Group *group = &reduction->groups[i];
            if (axes == READING_BY_WAYS) {
                series_add(&x, point_fact(group->point, "ways"));
                series_add(&y, group->readings.items[run]);
            } else {
                series_add(&x, group->denominators.items[run]);
                series_add(&y, group->numerators.items[run]);
            }
        }
        series_add(&fits, fit(reduction->quantity, x, y));
        series_free(&x);
        series_free(&y);
    }
    return fits;
}

typedef struct {
    double least, most;
} Span;

static Span span_of(const Reduction *reduction, const char *fact) {
    Span span = {NAN, NAN};
    for (size_t i = 0; i < reduction->group_count; i++) {
        span.least = fmin(span.least, point_fact(reduction->groups[i].point, fact));
        span.most = fmax(span.most, point_fact(reduction->groups[i].point, fact));
    }
    return span;
}

void reduce_slope(Reduction *reduction) {
    Span operations = span_of(reduction, "operations");
    if (operations.most < 1.5 * operations.least) {
        text_add(&reduction->estimate->account,
                 "a slope needs a sweep over two work sizes, one at least 1.5 times the other");
        return;
    }
    Series slopes = fit_each_repeat(reduction, NUMERATOR_BY_DENOMINATOR, fit_slope);
    estimate_from_repeats(reduction, slopes);
    series_free(&slopes);
}

/* The quantity is defined over one range of "ways", so the sweep must cover exactly that range. If
 * it does not, the estimate's account says so. */
static bool check_ways_are_covered(Reduction *reduction) {
    const Quantity *quantity = reduction->quantity;
    Span ways = span_of(reduction, "ways");
    if (ways.least == quantity->ways_from && ways.most == quantity->ways_to)
        return true;
    text_add(&reduction->estimate->account,
             "the reducer \"%s\" needs a sweep of the workload's \"ways\" from %g to %g",
             REDUCER_NAMES[reduction->probe->reducer.kind], quantity->ways_from, quantity->ways_to);
    return false;
}

/* The value is how much the fitted line rises over the whole range of "ways". */
void reduce_rise(Reduction *reduction) {
    if (!check_ways_are_covered(reduction))
        return;
    double range = reduction->quantity->ways_to - reduction->quantity->ways_from;
    Series rises = fit_each_repeat(reduction, READING_BY_WAYS, fit_slope);
    if (range > 1)
        text_add(&reduction->estimate->account,
                 "the reading rises by %.3g each time that \"ways\" "
                 "grows by one",
                 series_median(rises));
    for (size_t i = 0; i < rises.count; i++)
        rises.items[i] *= range;
    estimate_from_repeats(reduction, rises);
    series_free(&rises);
}

static void reduce_curve_over_ways(Reduction *reduction, Fit fit) {
    if (!check_ways_are_covered(reduction))
        return;
    Text *account = &reduction->estimate->account;
    text_add(account, "over the sweep it reads ");
    for (size_t i = 0; i < reduction->group_count; i++)
        text_add(account, "%s%.4g at %g", i ? ", " : "",
                 series_median(reduction->groups[i].readings),
                 point_fact(reduction->groups[i].point, "ways"));
    Series fits = fit_each_repeat(reduction, READING_BY_WAYS, fit);
    if (series_median(fits) > 0)
        estimate_from_repeats(reduction, fits);
    else
        text_add(account, "; these readings show no change that is followed by a plateau");
    series_free(&fits);
}

void reduce_knee(Reduction *reduction) { reduce_curve_over_ways(reduction, fit_knee); }

void reduce_growth(Reduction *reduction) { reduce_curve_over_ways(reduction, fit_growth); }

static CurvePoint curve_point_of(const Probe *probe, const Group *group) {
    double latency = series_median(group->readings);
    return (CurvePoint){.bytes = point_fact(group->point, "footprint"),
                        .latency = latency,
                        .noise = latency * series_spread(group->readings),
                        .deviation = series_deviation(group->readings),
                        .repeats = group->readings.count,
                        .setting = point_fact(group->point, probe->size_parameter->name)};
}

/* The value is the footprint at which the latency steps up, which is the capacity of a cache. */
void reduce_steps(Reduction *reduction) {
    Estimate *estimate = reduction->estimate;
    Curve *curve = &estimate->curve;
    for (size_t i = 0; i < reduction->group_count; i++)
        curve_add(curve, curve_point_of(reduction->probe, &reduction->groups[i]));
    estimate->repeats = fewest_repeats(reduction);
    curve_analyse(curve, reduction->tolerance / 2, reduction->step);
    estimate->repeats_needed = MIN_REPEATS;
    size_t for_noise = curve_repeats_needed(curve, reduction->step);
    if (estimate->analysis >= FIRST_ANALYSIS_WITH_DOUBT && for_noise > MIN_REPEATS)
        estimate->repeats_needed = for_noise;
    curve_describe(curve, &estimate->account);
    if (curve->state == CURVE_FLAT) {
        text_add(&estimate->account, "; the curve shows no step between two plateaus, or is still "
                                     "rising at the largest size");
        return;
    }
    estimate->value = curve->step_bytes / reduction->quantity->unit->scale;
    estimate->spread = curve->step_noise_bytes / curve->step_bytes;
    if (curve->state == CURVE_COARSE)
        text_add(&estimate->account, "; more sizes are needed to locate the step");
    if (curve->state == CURVE_SHORT)
        text_add(&estimate->account, "; the curve ends too soon to rule out a later step");
    bool has_enough_repeats = estimate->repeats >= estimate->repeats_needed;
    if (!has_enough_repeats)
        text_add(&estimate->account, "; each size needs %zu repeats", estimate->repeats_needed);
    bool is_stable = curve->state == CURVE_RESOLVED && has_enough_repeats &&
                     estimate->spread <= reduction->tolerance / 2;
    estimate->state = is_stable ? ESTIMATE_STABLE : ESTIMATE_NOISY;
}

/* The largest launch that worked and the smallest that the driver refused. Either may be NULL. */
typedef struct {
    const Point *launched, *refused;
} Bracket;

static double footprint_of(const Point *point) {
    return point ? point_fact(point, "footprint") : (double)NAN;
}

static Bracket find_bracket(Points points) {
    Bracket bracket = {0};
    for (size_t i = 0; i < points.count; i++) {
        const Point *point = points.items[i];
        if (point_is_sound(point)) {
            if (above_or_unknown(footprint_of(point), footprint_of(bracket.launched)))
                bracket.launched = point;
        } else if (below_or_unknown(footprint_of(point), footprint_of(bracket.refused))) {
            bracket.refused = point;
        }
    }
    return bracket;
}

/* The value is the largest footprint that launched. It is stable if the next one up was refused,
 * provided that the two launches differ in nothing else. */
void reduce_limit(Reduction *reduction) {
    Estimate *estimate = reduction->estimate;
    const char *size_parameter = reduction->probe->size_parameter->name;
    bool counts_threads = reduction->probe->reducer.counts_threads;
    Bracket bracket = find_bracket(reduction->points);
    double launched = footprint_of(bracket.launched), refused = footprint_of(bracket.refused);
    estimate->from = bracket.launched;
    estimate->largest_launched = point_fact(bracket.launched, size_parameter);
    estimate->value = launched / reduction->quantity->unit->scale;
    estimate->repeats = 1;
    estimate->state = ESTIMATE_NOISY;
    text_add(&estimate->account, "a launch with %.0f %s did its work, and ", launched,
             counts_threads ? "threads" : "bytes");
    if (!bracket.refused) {
        text_add(&estimate->account, "no launch was refused");
        return;
    }
    text_add(&estimate->account, "one with %.0f was refused", refused);
    estimate->smallest_refused = point_fact(bracket.refused, size_parameter);
    estimate->spread = fabs(refused - launched - 1) / launched;
    if (refused != launched + 1)
        return;
    if (point_fact(bracket.refused, "launch_shape") ==
        point_fact(bracket.launched, "launch_shape")) {
        estimate->state = ESTIMATE_STABLE;
        return;
    }
    estimate->state = ESTIMATE_REFUSED;
    estimate->flaw = FLAW_LAUNCHES_DIFFER;
    text_add(&estimate->account,
             ", but the two differ in more than their %s, so the refusal may have another cause",
             counts_threads ? "threads" : "shared memory");
}
