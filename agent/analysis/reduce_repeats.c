/* The reducers that take a value straight from repeated readings: their median, the median of the
 * best launch configuration, or the median at the end of a sustained load. This file also holds the
 * test of whether repeats are stable, which the reducers in reduce_sweep.c share. */
#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/analysis/reducers.h"

const double SETTLED_DRIFT = 0.1;
/* A load has settled if it would stay within the tolerance even if the GPU were warming with this
 * time constant. Slower warming looks like no drift, and shows only under --sustain. */
static const double SLOWEST_WARMING_S = 3, SHARE_LEFT_FOR_WARMING = 0.75;
/* The share of the tolerance by which a method's median may be off. */
static const double SHARE_LEFT_FOR_NOISE = 0.6;

/* Returns the largest interquartile range that counts as stable. For up to five repeats that is
 * half the tolerance. The error of a median falls with the square root of the repeats, so more
 * repeats may scatter more. The limit grows only threefold, because a wide scatter suggests that
 * the GPU switches between two states, which is not noise. */
static double allowed_spread(double tolerance, size_t repeats) {
    return tolerance / 2 * fmin(3, sqrt(fmax(1, (double)repeats / 5)));
}

/* A few repeats can have a narrow interquartile range by chance. The best repeats of a larger
 * number are no random sample, so they have no such error. */
static bool median_is_precise(const Reduction *reduction, Series repeats) {
    if (reduction->estimate->analysis < FIRST_ANALYSIS_WITH_DOUBT || reduction->tolerance == 0 ||
        reduction->quantity->best_repeats)
        return true;
    return at_most_or_unknown(series_median_error(repeats),
                              SHARE_LEFT_FOR_NOISE * reduction->tolerance);
}

void estimate_from_repeats(Reduction *reduction, Series repeats) {
    Estimate *estimate = reduction->estimate;
    estimate->value = series_median(repeats) / reduction->quantity->unit->scale;
    estimate->spread = series_spread(repeats);
    estimate->repeats = repeats.count;
    bool is_stable = repeats.count >= MIN_REPEATS &&
                     estimate->spread <= allowed_spread(reduction->tolerance, repeats.count);
    bool is_precise = median_is_precise(reduction, repeats);
    estimate->state = is_stable && is_precise ? ESTIMATE_STABLE : ESTIMATE_NOISY;
    if (repeats.count < MIN_REPEATS)
        text_join(&estimate->account, "; ",
                  "it has only %zu of the %d repeats that a stable result needs", repeats.count,
                  MIN_REPEATS);
    else
        text_join(&estimate->account, "; ", "%zu repeats have an interquartile range of %g%%",
                  repeats.count, round_significant(100 * estimate->spread, 2));
    if (is_stable && !is_precise)
        text_add(&estimate->account, ", but their median may be off by %g%%",
                 round_significant(100 * series_median_error(repeats), 2));
}

/* A latency differs from SM to SM. This records its range over the records of the last repeat. */
static void record_range_over_sms(Reduction *reduction) {
    Estimate *estimate = reduction->estimate;
    Reducer reducer = reduction->probe->reducer;
    const Point *point = estimate->from;
    size_t last_run = point->result.run_count - 1;
    const Sample *last = &point->samples[last_run];
    if (reducer.of != TERM_CYCLES || at_least_or_unknown(last->fewest_cycles, last->most_cycles))
        return;
    double scale = reduction->quantity->unit->scale * sample_term(point, last_run, reducer.per);
    estimate->lowest_record = last->fewest_cycles / scale;
    estimate->highest_record = last->most_cycles / scale;
    if (relative_gap(estimate->lowest_record, estimate->highest_record) > 0.001)
        text_join(&estimate->account, "; ", "single SMs range from %.5g to %.5g",
                  estimate->lowest_record, estimate->highest_record);
}

/* A median over several sets of parameters means something only if each set gives that value. */
static void check_groups_agree(Reduction *reduction) {
    Estimate *estimate = reduction->estimate;
    double overall = series_median(reduction->readings);
    for (size_t i = 0; i < reduction->group_count; i++) {
        const Group *group = &reduction->groups[i];
        if (relative_gap(series_median(group->readings), overall) <= reduction->tolerance)
            continue;
        estimate->state = ESTIMATE_NOISY;
        text_add(&estimate->account, "; the result depends on the parameters, and differs at ");
        values_describe(&group->point->parameters, &estimate->account);
        return;
    }
}

void reduce_median(Reduction *reduction) {
    estimate_from_repeats(reduction, reduction->readings);
    check_groups_agree(reduction);
    if (reducer_divides(reduction->probe->reducer))
        record_range_over_sms(reduction);
}

/* Counts the different SM ids in the records. There cannot be more ids than records, so the count
 * is trusted only if there are plenty of records to spare. */
void reduce_distinct(Reduction *reduction) {
    Estimate *estimate = reduction->estimate;
    reduce_median(reduction);
    for (size_t i = 0; i < reduction->group_count; i++) {
        if (point_fact(reduction->groups[i].point, "records") < 2 * estimate->value) {
            estimate->state = ESTIMATE_REFUSED;
            estimate->flaw = FLAW_TOO_FEW_RECORDS;
            text_add(&estimate->account,
                     "; the probe needs twice as many records as the SMs that it counts, or the "
                     "count may be limited by the records");
            return;
        }
    }
}

/* A launch configuration with too few repeats never outranks one that has enough. */
static bool is_better(const Group *group, const Group *other) {
    bool is_repeated = group->readings.count >= MIN_REPEATS;
    bool other_is_repeated = other->readings.count >= MIN_REPEATS;
    if (is_repeated != other_is_repeated)
        return is_repeated;
    return series_median(group->readings) > series_median(other->readings);
}

void reduce_highest(Reduction *reduction) {
    const Group *best = &reduction->groups[0];
    for (size_t i = 1; i < reduction->group_count; i++)
        if (is_better(&reduction->groups[i], best))
            best = &reduction->groups[i];
    Estimate *estimate = reduction->estimate;
    estimate->from = best->point;
    estimate->deviation = series_deviation(best->readings);
    if (reduction->group_count > 1) {
        text_add(&estimate->account, "the best of %zu launch configurations is ",
                 reduction->group_count);
        values_describe(&best->point->parameters, &estimate->account);
    }
    Series repeats = best->readings;
    size_t kept = reduction->quantity->best_repeats;
    if (kept && repeats.count > kept) {
        series_sort(repeats);
        text_join(&estimate->account, "; ",
                  "all %zu repeats have a median of %.4g, but only the best %zu are used",
                  repeats.count, series_median(repeats) / reduction->quantity->unit->scale, kept);
        repeats = series_slice(repeats, repeats.count - kept, repeats.count);
    }
    estimate_from_repeats(reduction, repeats);
}

double required_load_s(const Quantity *quantity, double sustain_s) {
    return fmax(quantity->hold_s, sustain_s);
}

/* Records each reading against the time for which the GPU had been under load. */
static void record_load_curve(Reduction *reduction) {
    Estimate *estimate = reduction->estimate;
    double elapsed_ns = 0;
    for (size_t i = 0; i < reduction->points.count; i++) {
        const Point *point = reduction->points.items[i];
        for (size_t run = 0; run < point->result.run_count; run++) {
            elapsed_ns += point->samples[run].event_ns;
            series_add(&estimate->held_times, elapsed_ns / 1e9);
            series_add(&estimate->held_values, sample_reading(reduction->probe, point, run) /
                                                   reduction->quantity->unit->scale);
        }
    }
    estimate->held_s = elapsed_ns / 1e9;
}

/* Returns the readings that count as settled. These are the later half, or under --sustain the last
 * eighth, provided that this leaves enough of them. */
static Series settled_readings(const Reduction *reduction) {
    enum { FEWEST_KEPT = 10 };
    Series all = reduction->readings;
    Series times = reduction->estimate->held_times;
    size_t count = all.count - all.count / 2;
    /* A later launch may hold the load for longer, so the half is one of time. */
    if (reduction->estimate->analysis >= FIRST_ANALYSIS_WITH_DOUBT && reduction->sustain_s == 0)
        while (count > FEWEST_KEPT &&
               times.items[all.count - count] < reduction->estimate->held_s / 2)
            count--;
    if (reduction->sustain_s > 0 && count > FEWEST_KEPT)
        count = all.count / 8 > FEWEST_KEPT ? all.count / 8 : FEWEST_KEPT;
    return series_slice(all, all.count - count, all.count);
}

/* A value that nears its end exponentially has its rate times the time constant still to go. */
static bool may_drift_out_of_tolerance(const Reduction *reduction, size_t settled_count) {
    const Estimate *estimate = reduction->estimate;
    if (estimate->analysis < FIRST_ANALYSIS_WITH_DOUBT || reduction->sustain_s > 0)
        return false;
    Series times = estimate->held_times;
    double halves_apart_s = (estimate->held_s - times.items[times.count - settled_count]) / 2;
    double still_to_go = fabs(estimate->drift) / halves_apart_s * SLOWEST_WARMING_S;
    return still_to_go > SHARE_LEFT_FOR_WARMING * reduction->tolerance ||
           fabs(estimate->drift) > SETTLED_DRIFT * reduction->tolerance;
}

/* The drift is the change from the first half of the settled readings to their second half. */
void reduce_settled(Reduction *reduction) {
    Estimate *estimate = reduction->estimate;
    record_load_curve(reduction);
    Series settled = settled_readings(reduction);
    double earlier = series_median(series_slice(settled, 0, settled.count / 2));
    double later = series_median(series_slice(settled, settled.count / 2, settled.count));
    estimate->drift = (later - earlier) / later;
    estimate->is_unsettled = may_drift_out_of_tolerance(reduction, settled.count);
    text_add(&estimate->account, "the load was sustained for %.2f s, with a final drift of %+.3f%%",
             estimate->held_s, 100 * estimate->drift);
    estimate_from_repeats(reduction, settled);
    record_range_over_sms(reduction);
    double required_s = required_load_s(reduction->quantity, reduction->sustain_s);
    if (estimate->held_s < required_s) {
        text_add(&estimate->account, "; the load must last %g s", required_s);
        estimate->state = ESTIMATE_NOISY;
    }
    if (estimate->is_unsettled ||
        above_or_unknown(fabs(estimate->drift), reduction->tolerance * SETTLED_DRIFT))
        estimate->state = ESTIMATE_NOISY;
}
