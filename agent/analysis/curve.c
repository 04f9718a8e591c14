/* Splits the curve into plateaus from left to right, and picks the two plateaus on the sides of the
 * chosen step. The step's position is interpolated where the latency crosses a fixed fraction of
 * the rise between them, or is the mean of the crossings around that fraction.
 *
 * For a knee, the reading at the largest setting is taken as the plateau. The knee is the next
 * setting up from the largest one whose reading is off that plateau. */
#include "agent/analysis/curve.h"

#include <math.h>

#include "runtime/base/memory.h"

/* Neighbouring points form one level if their latencies differ by at most this fraction of the
 * smallest rise that counts as a step. For the default step of 8%, that is 2.5%. */
static const double FLATNESS = 0.3125;
/* A level is a plateau if its last footprint is at least this multiple of its first. */
static const double PLATEAU_SPAN = 1.1;
/* If a footprint is more than this multiple of the one before, a plateau could lie between them. */
static const double WIDEST_GAP = 1.05;
/* The ramp of a cache's step stays within about this fraction of its middle. */
static const double FARTHEST_CROSSING = 0.06;

/* A cache in two halves has its second step at twice the footprint of its first. */
const double CURVE_REACH = 2.1;
const double WITNESS_TOLERANCE = 0.2;
/* Neither a miss in the TLB nor noise raises the latency by this fraction, but a full cache does.
 */
static const double CLEAR_RISE = 0.25;

void curve_add(Curve *curve, CurvePoint point) { *PUSH(curve->points, curve->point_count) = point; }

static int by_footprint(const void *left, const void *right) {
    double a = ((const CurvePoint *)left)->bytes, b = ((const CurvePoint *)right)->bytes;
    return (a > b) - (a < b);
}

static bool is_step(double low, double high, StepChoice choice) {
    return high >= (1 + choice.least_step) * low;
}

/* Returns the longest run of points from `first` that each lie close to the median of those before.
 */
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

/* The plateaus below and above a step. Both are NULL if there is no step. */
typedef struct {
    const Plateau *low, *high;
} StepSides;

/* If the curve rises again after its last plateau, the last step has not been reached yet. */
static StepSides last_step(const Curve *curve, StepChoice choice) {
    const Plateau *plateaus = curve->plateaus;
    size_t count = curve->plateau_count;
    if (!count ||
        is_step(plateaus[count - 1].latency, curve->points[curve->point_count - 1].latency, choice))
        return (StepSides){0};
    for (size_t i = count - 1; i > 0; i--)
        if (is_step(plateaus[i - 1].latency, plateaus[i].latency, choice))
            return (StepSides){&plateaus[i - 1], &plateaus[i]};
    return (StepSides){0};
}

/* Of the steps that a witness allows, the steepest is the cache's. Others come from the TLB. */
static StepSides witnessed_step(const Curve *curve, StepChoice choice) {
    StepSides best = {0};
    for (size_t i = 1; i < curve->plateau_count; i++) {
        const Plateau *low = &curve->plateaus[i - 1], *high = low + 1;
        bool is_near =
            curve->points[low->last].bytes <= (1 + WITNESS_TOLERANCE) * choice.near_bytes &&
            curve->points[high->first].bytes >= (1 - WITNESS_TOLERANCE) * choice.near_bytes;
        if (is_near && is_step(low->latency, high->latency, choice) &&
            (!best.low || high->latency - low->latency > best.high->latency - best.low->latency))
            best = (StepSides){low, high};
    }
    return best;
}

/* Whether a plateau is only a short level on the ramp from the first plateau to `high`, above the
 * height at which that ramp is read. */
static bool is_on_ramp(const Curve *curve, const Plateau *level, const Plateau *high,
                       StepChoice choice) {
    double foot = curve->plateaus[0].latency;
    bool is_short = curve->points[level->last].bytes < 2 * curve->points[level->first].bytes;
    return is_short && level->latency - foot > choice.height * (high->latency - foot);
}

/* A gentle ramp can break into several plateaus, which may or may not be a step above one another.
 * So each plateau is also compared with the first. */
static StepSides first_step(const Curve *curve, StepChoice choice) {
    const Plateau *first = curve->plateaus;
    for (size_t i = 1; i < curve->plateau_count; i++) {
        const Plateau *high = first + i, *before = high - 1;
        if (is_step(before->latency, high->latency, choice) &&
            !is_on_ramp(curve, before, high, choice))
            return (StepSides){before, high};
        if (is_step(first->latency, high->latency, choice))
            return (StepSides){first, high};
    }
    return (StepSides){0};
}

/* Lists the gaps within the step that need more points. The gap in which the latency crosses the
 * threshold, after the point `crossing`, must be as narrow as the resolution. */
static void find_gaps(Curve *curve, const Plateau *low, const Plateau *high, size_t crossing,
                      double resolution, StepChoice choice) {
    for (size_t i = low->last; i < high->first; i++) {
        double widest = WIDEST_GAP;
        if (i == crossing)
            widest = fmin(widest, 1 + resolution);
        if (choice.is_rough)
            widest = 1 + resolution;
        if (curve->points[i + 1].bytes > widest * curve->points[i].bytes)
            *PUSH(curve->gaps, curve->gap_count) = i;
    }
}

/* Where the curve last rises through a latency. */
typedef struct {
    size_t below; /* the index of the point before that */
    double bytes;
} Crossing;

static Crossing crossing_at(const Curve *curve, const Plateau *low, const Plateau *high,
                            double height) {
    double threshold = low->latency + height * (high->latency - low->latency);
    size_t index = high->first - 1;
    while (index > low->last && curve->points[index].latency > threshold)
        index--;
    const CurvePoint *below = &curve->points[index], *above = below + 1;
    double fraction = (threshold - below->latency) / (above->latency - below->latency);
    return (Crossing){index,
                      below->bytes + fmin(fmax(fraction, 0), 1) * (above->bytes - below->bytes)};
}

/* A buffer's pages can fall unevenly on a cache's slices. Some slices then overflow early and the
 * others late, which moves any one crossing but hardly moves their mean. A crossing far from the
 * middle one may belong to the TLB, so it counts as no further off than FARTHEST_CROSSING. */
static double mean_crossing(const Curve *curve, const Plateau *low, const Plateau *high,
                            double height) {
    enum { HEIGHTS = 32 };
    double middle = crossing_at(curve, low, high, height).bytes;
    double span = 2 * fmin(height, 1 - height), sum = 0;
    for (int i = 0; i < HEIGHTS; i++) {
        double bytes =
            crossing_at(curve, low, high, height + span * ((i + 0.5) / HEIGHTS - 0.5)).bytes;
        sum +=
            fmin(fmax(bytes, (1 - FARTHEST_CROSSING) * middle), (1 + FARTHEST_CROSSING) * middle);
    }
    return sum / HEIGHTS;
}

static void locate_step(Curve *curve, const Plateau *low, const Plateau *high, double resolution,
                        StepChoice choice) {
    const CurvePoint *points = curve->points;
    Crossing crossing = crossing_at(curve, low, high, choice.height);
    const CurvePoint *below = &points[crossing.below], *above = below + 1;
    curve->step_bytes =
        choice.is_averaged ? mean_crossing(curve, low, high, choice.height) : crossing.bytes;
    curve->foot_bytes = points[low->last].bytes;
    /* Noise in the latency becomes noise in the position, through the mean slope of the step. */
    double rise = high->latency - low->latency;
    double width = points[high->first].bytes - points[low->last].bytes;
    curve->step_noise_bytes = fmax(below->noise, above->noise) / rise * width;
    find_gaps(curve, low, high, crossing.below, resolution, choice);
    bool reaches_far_enough =
        choice.is_first || choice.near_bytes > 0 ||
        points[curve->point_count - 1].bytes >= CURVE_REACH * curve->step_bytes;
    if (curve->gap_count)
        curve->state = CURVE_COARSE;
    else
        curve->state = reaches_far_enough ? CURVE_RESOLVED : CURVE_SHORT;
}

/* Lists the wide gaps across which the latency rises. If no step was found, one of these may hide
 * the plateau that is missing. */
static void find_rising_gaps(Curve *curve, StepChoice choice) {
    for (size_t i = 0; i + 1 < curve->point_count; i++) {
        const CurvePoint *below = &curve->points[i], *above = below + 1;
        if (is_step(below->latency, above->latency, choice) &&
            above->bytes > WIDEST_GAP * below->bytes)
            *PUSH(curve->gaps, curve->gap_count) = i;
    }
}

void curve_analyse(Curve *curve, double resolution, StepChoice choice) {
    curve->state = CURVE_FLAT;
    curve->step_bytes = curve->step_noise_bytes = curve->foot_bytes = NAN;
    if (!curve->point_count)
        return;
    qsort(curve->points, curve->point_count, sizeof *curve->points, by_footprint);
    find_plateaus(curve, choice);
    StepSides step = witnessed_step(curve, choice);
    if (!step.low) {
        choice.near_bytes = 0;
        step = choice.is_first ? first_step(curve, choice) : last_step(curve, choice);
    }
    if (step.low)
        locate_step(curve, step.low, step.high, resolution, choice);
    else
        find_rising_gaps(curve, choice);
}

/* A median's standard error is 1.25 deviations over the root of the repeats. It must be well within
 * the flatness of a plateau. The deviation is pooled over all points, as each has few repeats. */
size_t curve_repeats_needed(const Curve *curve, StepChoice choice) {
    Series deviations = {0};
    for (size_t i = 0; i < curve->point_count; i++)
        series_add(&deviations, curve->points[i].deviation);
    double ratio = 1.25 * series_median(deviations) / (0.4 * FLATNESS * choice.least_step);
    series_free(&deviations);
    return ratio > 0 ? (size_t)fmin(1e6, ceil(ratio * ratio)) : 0;
}

/* The first clear rise may be that of one of the cache's two halves. */
Bounds curve_bounds(const Curve *curve) {
    Bounds bounds = {NAN, NAN};
    if (!curve->plateau_count)
        return bounds;
    const CurvePoint *points = curve->points;
    double risen = (1 + CLEAR_RISE) * curve->plateaus[0].latency;
    size_t first_risen = curve->plateaus[0].first, always_risen = curve->point_count;
    while (first_risen < curve->point_count && points[first_risen].latency < risen)
        first_risen++;
    while (always_risen > first_risen && points[always_risen - 1].latency >= risen)
        always_risen--;
    if (first_risen > 0)
        bounds.low = points[first_risen - 1].bytes / (1 + WITNESS_TOLERANCE);
    if (always_risen < curve->point_count)
        bounds.high = CURVE_REACH * points[always_risen].bytes;
    return bounds;
}

static void describe_bytes(double bytes, Text *text) {
    if (bytes >= 1 << 20)
        text_add(text, "%.4g MiB", bytes / (1 << 20));
    else
        text_add(text, "%.4g KiB", bytes / (1 << 10));
}

void curve_describe(const Curve *curve, Text *text) {
    if (!curve->plateau_count)
        text_add(text, "the latency shows no plateau over %zu sizes", curve->point_count);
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

/* A reading is on the plateau if it is this close to it, as a fraction of the curve's whole range.
 * A stride of half a line costs half as much as a whole line, so a quarter separates the two. */
static const double PLATEAU_FRACTION = 0.25;

double knee_of(Series settings, Series readings, double least_rise) {
    double lowest = series_quantile(readings, 0), range = series_quantile(readings, 1) - lowest;
    if (below_or_unknown(range, least_rise * lowest))
        return series_quantile(settings, 0) == 1 ? 1 : 0;
    double largest_setting = series_quantile(settings, 1), plateau = NAN;
    for (size_t i = 0; i < settings.count; i++)
        if (settings.items[i] == largest_setting)
            plateau = readings.items[i];
    double last_off_plateau = 0;
    for (size_t i = 0; i < settings.count; i++)
        if (fabs(readings.items[i] - plateau) > PLATEAU_FRACTION * range)
            last_off_plateau = fmax(last_off_plateau, settings.items[i]);
    double knee = largest_setting;
    for (size_t i = 0; i < settings.count; i++)
        if (settings.items[i] > last_off_plateau)
            knee = fmin(knee, settings.items[i]);
    return knee < largest_setting ? knee : 0;
}
