#include "agent/analysis/curve.h"

#include <math.h>

#include "runtime/base/memory.h"

/* Latencies within this share of the least step are one level, and a level this wide is a plateau.
 */
static const double FLATNESS = 0.3125, PLATEAU_SPAN = 1.1;
/* A gap wider than this could hide a plateau. */
static const double WIDEST_GAP = 1.05;

const double CURVE_REACH = 2.1;

void curve_add(Curve *curve, CurvePoint point) { *PUSH(curve->points, curve->point_count) = point; }

static int by_footprint(const void *left, const void *right) {
    double a = ((const CurvePoint *)left)->bytes, b = ((const CurvePoint *)right)->bytes;
    return (a > b) - (a < b);
}

static bool is_step(double low, double high, StepChoice choice) {
    return high >= (1 + choice.least_step) * low;
}

static Plateau level_from(const Curve *curve, size_t first, double flatness) {
    Series latencies = {0};
    size_t next = first;
    do
        series_add(&latencies, curve->points[next++].latency);
    while (next < curve->point_count &&
           relative_gap(curve->points[next].latency, series_median(latencies)) <= flatness);
    Plateau level = {first, next - 1, series_median(latencies)};
    series_free(&latencies);
    return level;
}

static void find_plateaus(Curve *curve, StepChoice choice) {
    for (size_t first = 0; first < curve->point_count; first++) {
        Plateau level = level_from(curve, first, FLATNESS * choice.least_step);
        if (curve->points[level.last].bytes < PLATEAU_SPAN * curve->points[first].bytes)
            continue;
        *PUSH(curve->plateaus, curve->plateau_count) = level;
        first = level.last;
    }
}

/* The plateaus on both sides of a step; NULL if there is none. */
typedef struct {
    const Plateau *low, *high;
} Landings;

static Landings last_step(const Curve *curve, StepChoice choice) {
    const Plateau *plateaus = curve->plateaus;
    size_t count = curve->plateau_count;
    if (!count ||
        is_step(plateaus[count - 1].latency, curve->points[curve->point_count - 1].latency, choice))
        return (Landings){0};
    for (size_t i = count - 1; i > 0; i--)
        if (is_step(plateaus[i - 1].latency, plateaus[i].latency, choice))
            return (Landings){&plateaus[i - 1], &plateaus[i]};
    return (Landings){0};
}

/* A gentle ramp breaks into levels of its own, none a step above the one before. */
static Landings first_step(const Curve *curve, StepChoice choice) {
    const Plateau *plateaus = curve->plateaus;
    for (size_t i = 1; i < curve->plateau_count; i++) {
        if (is_step(plateaus[i - 1].latency, plateaus[i].latency, choice))
            return (Landings){&plateaus[i - 1], &plateaus[i]};
        if (is_step(plateaus[0].latency, plateaus[i].latency, choice))
            return (Landings){&plateaus[0], &plateaus[i]};
    }
    return (Landings){0};
}

static void find_gaps(Curve *curve, const Plateau *low, const Plateau *high, size_t crossing,
                      double resolution) {
    for (size_t i = low->last; i < high->first; i++) {
        double widest = i == crossing ? fmin(WIDEST_GAP, 1 + resolution) : WIDEST_GAP;
        if (curve->points[i + 1].bytes > widest * curve->points[i].bytes)
            *PUSH(curve->gaps, curve->gap_count) = i;
    }
}

static void locate_step(Curve *curve, const Plateau *low, const Plateau *high, double resolution,
                        StepChoice choice) {
    const CurvePoint *points = curve->points;
    double rise = high->latency - low->latency, threshold = low->latency + choice.height * rise;
    size_t crossing = high->first - 1;
    while (crossing > low->last && points[crossing].latency > threshold)
        crossing--;
    const CurvePoint *below = &points[crossing], *above = below + 1;
    double share = (threshold - below->latency) / (above->latency - below->latency);
    curve->step_bytes = below->bytes + fmin(fmax(share, 0), 1) * (above->bytes - below->bytes);
    double width = points[high->first].bytes - points[low->last].bytes;
    curve->step_noise_bytes = fmax(below->noise, above->noise) / rise * width;
    find_gaps(curve, low, high, crossing, resolution);
    bool reaches =
        choice.is_first || points[curve->point_count - 1].bytes >= CURVE_REACH * curve->step_bytes;
    curve->state = curve->gap_count ? CURVE_COARSE : reaches ? CURVE_RESOLVED : CURVE_SHORT;
}

/* With no step found yet, the plateau below it may lie in any wide gap that climbs. */
static void find_climbs(Curve *curve, StepChoice choice) {
    for (size_t i = 0; i + 1 < curve->point_count; i++) {
        const CurvePoint *below = &curve->points[i], *above = below + 1;
        if (is_step(below->latency, above->latency, choice) &&
            above->bytes > WIDEST_GAP * below->bytes)
            *PUSH(curve->gaps, curve->gap_count) = i;
    }
}

void curve_analyse(Curve *curve, double resolution, StepChoice choice) {
    curve->state = CURVE_FLAT;
    curve->step_bytes = curve->step_noise_bytes = NAN;
    if (!curve->point_count)
        return;
    qsort(curve->points, curve->point_count, sizeof *curve->points, by_footprint);
    find_plateaus(curve, choice);
    Landings step = choice.is_first ? first_step(curve, choice) : last_step(curve, choice);
    if (step.low)
        locate_step(curve, step.low, step.high, resolution, choice);
    else
        find_climbs(curve, choice);
}

void describe_bytes(double bytes, Text *text) {
    if (bytes >= 1 << 20)
        text_add(text, "%.4g MiB", bytes / (1 << 20));
    else
        text_add(text, "%.4g KiB", bytes / (1 << 10));
}

void curve_describe(const Curve *curve, Text *text) {
    if (!curve->plateau_count)
        text_add(text, "no plateau in %zu sizes", curve->point_count);
    for (size_t i = 0; i < curve->plateau_count; i++) {
        const Plateau *plateau = &curve->plateaus[i];
        text_add(text, "%s%.4g from ", i ? ", then " : "the latency is ", plateau->latency);
        describe_bytes(curve->points[plateau->first].bytes, text);
        text_add(text, " to ");
        describe_bytes(curve->points[plateau->last].bytes, text);
    }
}

void curve_free(Curve *curve) {
    free(curve->points);
    free(curve->plateaus);
    free(curve->gaps);
    *curve = (Curve){0};
}
