#include "agent/report/chart.h"

#include <math.h>

#include "runtime/base/memory.h"

/* Past these, a damaged report's figures would only overflow. */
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

/* 1, 2 or 5 times a power of ten, for about five steps. */
static double step_for(double span) {
    double unit = pow(10, floor(log10(span / 5))), steps = span / unit;
    return unit * (steps <= 6 ? 1 : steps <= 12 ? 2 : steps <= 30 ? 5 : 10);
}

static void settle(Axis *axis, double headroom) {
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
    settle(&chart->x, 0);
    settle(&chart->y, 0.1);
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
    double share = axis->scale == SCALE_LINEAR
                       ? (value - axis->low) / (axis->high - axis->low)
                       : log(value / axis->low) / log(axis->high / axis->low);
    return fmin(fmax(share, 0), 1);
}

size_t axis_ticks(const Axis *axis, double ticks[MAX_TICKS]) {
    bool is_linear = axis->scale == SCALE_LINEAR;
    double base = axis->scale == SCALE_BYTES ? 2 : 10;
    double low = is_linear ? axis->low : log(axis->low) / log(base),
           high = is_linear ? axis->high : log(axis->high) / log(base);
    double step = is_linear ? step_for(high - low) : ceil((high - low) / 6),
           first = ceil(low / step - 1e-9);
    size_t count = 0;
    for (double at;
         count < MAX_TICKS && (at = (first + (double)count) * step) <= high + 1e-9 * step; count++)
        ticks[count] = is_linear ? at + 0.0 : pow(base, at);
    return count;
}

TickLabel axis_label(const Axis *axis, double value) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    TickLabel label;
    size_t unit = 0;
    for (; axis->scale == SCALE_BYTES && value >= 1023.99 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    snprintf(label.text, sizeof label.text, axis->scale == SCALE_BYTES ? "%.4g %s" : "%.6g", value,
             units[unit]);
    return label;
}

Chart chart_roofline(double bytes_roof, double flops_roof, const char *precision, double intensity,
                     double flops) {
    Chart chart = chart_new("Roofline", "intensity (FLOP/byte)", SCALE_LOG, "TFLOP/s", SCALE_LOG);
    double ridge = flops_roof / bytes_roof;
    bool has_kernel = intensity > 0 && flops > 0;
    intensity =
        has_kernel ? fmin(intensity, 1000 * ridge) : ridge; /* it may not touch DRAM at all */
    double left = fmin(ridge / 100, intensity / 3), right = fmax(ridge * 30, intensity * 3);
    char *name = format_string("roofs: %.4g GB/s, %.4g TFLOP/s %s", bytes_roof / 1e9,
                               flops_roof / 1e12, precision);
    chart_trace(&chart, STROKE_LINE, name);
    free(name);
    if (!(ridge > 0))
        return chart;
    chart_point(&chart, left, left * bytes_roof / 1e12);
    chart_point(&chart, ridge, flops_roof / 1e12);
    chart_point(&chart, right, flops_roof / 1e12);
    chart_callout(&chart, ridge, NAN, format_string("ridge at %.3g", ridge));
    if (has_kernel) {
        chart_trace(&chart, STROKE_DOTS, "this kernel");
        chart_point(&chart, intensity, flops / 1e12);
    }
    return chart;
}
