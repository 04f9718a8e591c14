/* A chart as data. svg.c draws it for a page, and plot.c in characters. */
#ifndef SONDE_CHART_H
#define SONDE_CHART_H

#include "agent/common/stats.h"
#include "runtime/base/text.h"

enum { MAX_TICKS = 8 };

typedef enum { SCALE_LINEAR, SCALE_LOG, SCALE_BYTES } Scale;

typedef struct {
    const char *title; /* with the unit */
    Scale scale;
    double low, high; /* what must be in view at least, or NaN; chart_fit widens them to the data */
} Axis;

/* A guide is dashed, and takes the colour of the trace before it. */
typedef enum { STROKE_LINE, STROKE_DOTS, STROKE_BOTH, STROKE_GUIDE } Stroke;

typedef struct {
    char *name; /* for the legend, or NULL */
    Stroke stroke;
    Series x, y;
} Trace;

/* Words at a point; where `y` is NaN, along a vertical line. */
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

Chart chart_new(const char *title, const char *x_title, Scale x_scale, const char *y_title,
                Scale y_scale);
void chart_trace(Chart *chart, Stroke stroke, const char *name);
/* To the latest trace. What the axes cannot show is passed over. */
void chart_point(Chart *chart, double x, double y);
/* Takes the text. */
void chart_callout(Chart *chart, double x, double y, char *text);
/* Settles the axes. False if there is nothing to draw. */
bool chart_fit(Chart *chart);
void chart_free(Chart *chart);

/* Where the value lies, from 0 to 1. */
double axis_share(const Axis *axis, double value);
size_t axis_ticks(const Axis *axis, double ticks[MAX_TICKS]);
typedef struct {
    char text[24];
} TickLabel;
TickLabel axis_label(const Axis *axis, double value);

/* Both roofs are a second, and intensities in operations a byte. `intensity` may be NaN. */
Chart chart_roofline(double bytes_roof, double flops_roof, const char *precision, double intensity,
                     double flops);

#endif
