/* A chart as data: two axes, some traces and some labels. chart_svg.c draws it for an HTML page,
 * and chart_text.c draws it in characters. */
#ifndef SONDE_CHART_H
#define SONDE_CHART_H

#include "agent/common/stats.h"
#include "runtime/base/text.h"

enum { MAX_TICKS = 8 };

/* SCALE_BYTES is logarithmic, with ticks at powers of two that are labelled in KiB, MiB or GiB. */
typedef enum { SCALE_LINEAR, SCALE_LOG, SCALE_BYTES } Scale;

typedef struct {
    const char *title; /* with the unit */
    Scale scale;
    double low, high; /* the range in view; it starts as NaN, and each point widens it */
} Axis;

/* A guide is dashed, and takes the colour of the trace before it. */
typedef enum { STROKE_LINE, STROKE_DOTS, STROKE_BOTH, STROKE_GUIDE } Stroke;

typedef struct {
    char *name; /* for the legend, or NULL */
    Stroke stroke;
    Series x, y;
} Trace;

/* A label at a point. If `y` is NaN, it labels a vertical line at `x` instead. */
typedef struct {
    double x, y;
    char *text;
} Callout;

typedef struct {
    char title[128];
    Axis x, y;
    Trace *traces;
    Callout *callouts;
    size_t trace_count, callout_count;
} Chart;

/* The titles of the axes must outlive the chart. */
Chart chart_new(const char *title, const char *x_title, Scale x_scale, const char *y_title,
                Scale y_scale);
/* Starts a new trace. */
void chart_trace(Chart *chart, Stroke stroke, const char *name);
/* Adds a point to the latest trace. A point that the axes cannot show, such as NaN, is ignored. */
void chart_point(Chart *chart, double x, double y);
/* The chart takes ownership of the text. */
void chart_callout(Chart *chart, double x, double y, char *text);
/* Adds margins to the axes before drawing. False if there are fewer than two points to draw. */
bool chart_fit(Chart *chart);
void chart_free(Chart *chart);

/* Where the value lies along the axis, from 0 to 1. A value outside it gets the nearer end. */
double axis_share(const Axis *axis, double value);
/* Chooses round values to mark on the axis, and gives how many. */
size_t axis_ticks(const Axis *axis, double ticks[MAX_TICKS]);
typedef struct {
    char text[24];
} TickLabel;
TickLabel axis_label(const Axis *axis, double value);

/* A roofline with these ceilings, in bytes and operations per second. A kernel is marked at
 * `intensity` operations per byte and `flops` operations per second, unless either is NaN. */
Chart chart_roofline(double bytes_ceiling, double flops_ceiling, const char *precision,
                     double intensity, double flops);

#endif
