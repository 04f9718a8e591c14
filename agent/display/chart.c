/* Collects a chart's points, and works out the ranges, ticks and labels of its axes. */
#include "agent/display/chart.h"

#include <math.h>

#include "runtime/base/memory.h"

/* A number outside this range can only come from a damaged file, and would overflow the scaling. */
static const double LEAST = 1e-30, MOST = 1e30;

Chart chart_new(const char *title, const char *x_title, Scale x_scale, const char *y_title,
                Scale y_scale) {
    Chart chart = {.x = {x_title, x_scale, NAN, NAN}, .y = {y_title, y_scale, NAN, NAN}};
    snprintf(chart.title, sizeof chart.title, "%s", title);
    return chart;
}

void chart_trace(Chart *chart, Stroke stroke, const char *name) {
    *PUSH(chart->traces, chart->trace_count) =
        (Trace){.name = name ? copy_string(name) : NULL, .stroke = stroke};
}

/* False for NaN too. */
static bool can_show(const Axis *axis, double value) {
    return value < MOST && value > (axis->scale == SCALE_LINEAR ? -MOST : LEAST);
}

static void widen(Axis *axis, double value) {
    axis->low = fmin(axis->low, value);
    axis->high = fmax(axis->high, value);
}

void chart_point(Chart *chart, double x, double y) {
    if (!can_show(&chart->x, x) || !can_show(&chart->y, y))
        return;
    series_add(&chart->traces[chart->trace_count - 1].x, x);
    series_add(&chart->traces[chart->trace_count - 1].y, y);
    widen(&chart->x, x);
    widen(&chart->y, y);
}

void chart_callout(Chart *chart, double x, double y, char *text) {
    if (!can_show(&chart->x, x) || !(isnan(y) || can_show(&chart->y, y))) {
        free(text);
        return;
    }
    *PUSH(chart->callouts, chart->callout_count) = (Callout){x, y, text};
    widen(&chart->x, x);
}

/* A tick spacing of 1, 2 or 5 times a power of ten that divides the span into about five steps. */
static double step_for(double span) {
    double unit = pow(10, floor(log10(span / 5))), steps = span / unit;
    if (steps <= 6)
        return unit;
    if (steps <= 12)
        return 2 * unit;
    return steps <= 30 ? 5 * unit : 10 * unit;
}

/* Also makes sure that the range is not empty, since positions are divided by it. */
static void add_margins(Axis *axis, double headroom) {
    if (axis->scale != SCALE_LINEAR) {
        axis->low /= 1 + 4 * headroom;
        axis->high *= 1.001 + 8 * headroom;
        return;
    }
    double span = fmax(axis->high - axis->low, fmax(LEAST, 1e-6 * fabs(axis->high)));
    axis->high = axis->low + span * (1 + headroom);
}

bool chart_fit(Chart *chart) {
    size_t points = 0;
    for (size_t i = 0; i < chart->trace_count; i++)
        points += chart->traces[i].x.count;
    add_margins(&chart->x, 0);
    add_margins(&chart->y, 0.1);
    return points > 1;
}

void chart_free(Chart *chart) {
    for (Trace *trace = chart->traces; trace < chart->traces + chart->trace_count; trace++) {
        free(trace->name);
        series_free(&trace->x);
        series_free(&trace->y);
    }
    for (size_t i = 0; i < chart->callout_count; i++)
        free(chart->callouts[i].text);
    free(chart->traces);
    free(chart->callouts);
}

double axis_share(const Axis *axis, double value) {
    double fraction;
    if (axis->scale == SCALE_LINEAR)
        fraction = (value - axis->low) / (axis->high - axis->low);
    else
        fraction = log(value / axis->low) / log(axis->high / axis->low);
    return fmin(fmax(fraction, 0), 1);
}

/* Gives the multiples of `step` from `low` to `high`, with some slack for rounding. */
static size_t multiples_between(double low, double high, double step, double ticks[MAX_TICKS]) {
    double first = ceil(low / step - 1e-9);
    size_t count = 0;
    while (count < MAX_TICKS && (first + (double)count) * step <= high + 1e-9 * step) {
        ticks[count] = (first + (double)count) * step + 0.0; /* adding 0 turns -0 into 0 */
        count++;
    }
    return count;
}

size_t axis_ticks(const Axis *axis, double ticks[MAX_TICKS]) {
    if (axis->scale == SCALE_LINEAR)
        return multiples_between(axis->low, axis->high, step_for(axis->high - axis->low), ticks);
    double base = axis->scale == SCALE_BYTES ? 2 : 10;
    double low = log(axis->low) / log(base), high = log(axis->high) / log(base);
    size_t count = multiples_between(low, high, ceil((high - low) / 6), ticks);
    for (size_t i = 0; i < count; i++)
        ticks[i] = pow(base, ticks[i]);
    return count;
}

TickLabel axis_label(const Axis *axis, double value) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    TickLabel label;
    if (axis->scale != SCALE_BYTES) {
        snprintf(label.text, sizeof label.text, "%.6g", value);
        return label;
    }
    size_t unit = 0;
    for (; value >= 1023.99 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    snprintf(label.text, sizeof label.text, "%.4g %s", value, units[unit]);
    return label;
}

Chart chart_roofline(double bytes_ceiling, double flops_ceiling, const char *precision,
                     double intensity, double flops) {
    Chart chart = chart_new("Roofline", "intensity (FLOP/byte)", SCALE_LOG, "TFLOP/s", SCALE_LOG);
    double ridge = flops_ceiling / bytes_ceiling;
    bool has_kernel = intensity > 0 && flops > 0;
    /* A kernel that does not touch DRAM has an infinite intensity, so the axis is capped. */
    intensity = has_kernel ? fmin(intensity, 1000 * ridge) : ridge;
    double left = fmin(ridge / 100, intensity / 3), right = fmax(ridge * 30, intensity * 3);
    char *name = format_string("ceilings: %.4g GB/s, %.4g TFLOP/s %s", bytes_ceiling / 1e9,
                               flops_ceiling / 1e12, precision);
    chart_trace(&chart, STROKE_LINE, name);
    free(name);
    if (at_most_or_unknown(ridge, 0))
        return chart;
    chart_point(&chart, left, left * bytes_ceiling / 1e12);
    chart_point(&chart, ridge, flops_ceiling / 1e12);
    chart_point(&chart, right, flops_ceiling / 1e12);
    chart_callout(&chart, ridge, NAN, format_string("ridge at %.3g", ridge));
    if (has_kernel) {
        chart_trace(&chart, STROKE_DOTS, "this kernel");
        chart_point(&chart, intensity, flops / 1e12);
    }
    return chart;
}
