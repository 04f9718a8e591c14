/* Draws charts, bars and strips as SVG text. Elements carry only class names; their colours are in
 * templates/report/head.html. Coordinates are in the units of the SVG's viewBox. */
#include "agent/display/chart_svg.h"

#include <math.h>
#include <string.h>

#include "agent/display/chart_text.h"
#include "runtime/base/memory.h"

enum {
    WIDTH = 420, /* narrow, so that the labels can still be read when a phone scales it down */
    HEIGHT = 270,
    LEFT = 54, /* the four margins around the plot */
    RIGHT = 22,
    TOP = 10,
    BOTTOM = 40,
    BAR_HEIGHT = 32,  /* with the bar's label */
    LETTER_WIDTH = 7, /* on average */
    COLOURS = 4       /* the style sheet's classes c0 to c3 */
};

static void add_label(Text *svg, const char *class, double x, double y, const char *label) {
    text_add(svg, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">", class, x, y);
    text_add_html(svg, label);
    text_add(svg, "</text>\n");
}

static void add_line(Text *svg, const char *class, double x1, double y1, double x2, double y2) {
    text_add(svg, "<path class=\"%s\" d=\"M%.1f %.1fL%.1f %.1f\"/>\n", class, x1, y1, x2, y2);
}

static void add_box(Text *svg, const char *class, double x, double y, double width, double height) {
    text_add(svg,
             "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" rx=\"2\"/>\n",
             class, x, y, width, height);
}

static Text figure_begin(const char *title, int height) {
    Text svg = {0};
    text_add(&svg, "<figure><figcaption>");
    text_add_html(&svg, title);
    text_add(&svg, "</figcaption>\n<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"", WIDTH,
             height);
    text_add_html(&svg, title);
    text_add(&svg, "\">\n");
    return svg;
}

static void figure_end(Document *document, Text *svg, const char *legend) {
    text_add(svg, "</svg>\n%s</figure>\n", legend);
    doc_raw(document, svg->data);
    text_free(svg);
}

static double x_position(const Axis *axis, double value, int left) {
    return left + axis_share(axis, value) * (WIDTH - left - RIGHT);
}

static double y_position(const Axis *axis, double value) {
    return TOP + (1 - axis_share(axis, value)) * (HEIGHT - TOP - BOTTOM);
}

/* A grid line runs from each tick up to `top`. */
static void add_x_axis(Text *svg, const Axis *axis, int left, int top, int height) {
    double ticks[MAX_TICKS];
    for (size_t i = axis_ticks(axis, ticks); i-- > 0;) {
        double x = x_position(axis, ticks[i], left);
        add_line(svg, "grid", x, top, x, height - BOTTOM + 4);
        add_label(svg, "middle faint", x, height - BOTTOM + 17, axis_label(axis, ticks[i]).text);
    }
    add_line(svg, "axis", left, height - BOTTOM, WIDTH - RIGHT, height - BOTTOM);
    add_label(svg, "middle title", (left + WIDTH - RIGHT) / 2.0, height - 5, axis->title);
}

static void add_y_axis(Text *svg, const Axis *axis) {
    double ticks[MAX_TICKS];
    for (size_t i = axis_ticks(axis, ticks); i-- > 0;) {
        double y = y_position(axis, ticks[i]);
        add_line(svg, "grid", LEFT - 4, y, WIDTH - RIGHT, y);
        add_label(svg, "end faint", LEFT - 7, y + 4, axis_label(axis, ticks[i]).text);
    }
    text_add(svg, "<g transform=\"rotate(-90)\">");
    add_label(svg, "middle title", -(TOP + HEIGHT - BOTTOM) / 2.0, 11, axis->title);
    text_add(svg, "</g>\n");
}

static void add_trace(Text *svg, const Chart *chart, const Trace *trace, int colour) {
    Text path = {0};
    text_add(svg, "<g class=\"c%d\">", colour);
    for (size_t i = 0; i < trace->x.count; i++) {
        double x = x_position(&chart->x, trace->x.items[i], LEFT),
               y = y_position(&chart->y, trace->y.items[i]);
        text_add(&path, "%c%.1f %.1f", i ? 'L' : 'M', x, y);
        if (trace->stroke == STROKE_DOTS || trace->stroke == STROKE_BOTH)
            text_add(svg, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%s\"/>", x, y,
                     trace->x.count > 1 ? "2.2" : "5");
    }
    if (trace->stroke != STROKE_DOTS && path.length)
        text_add(svg, "<path class=\"%s\" d=\"%s\"/>",
                 trace->stroke == STROKE_GUIDE ? "guide" : "trace", path.data);
    text_add(svg, "</g>\n");
    text_free(&path);
}

static void add_callout(Text *svg, const Chart *chart, const Callout *callout) {
    double x = x_position(&chart->x, callout->x, LEFT);
    if (!isnan(callout->y)) {
        add_label(svg, "middle note", x, y_position(&chart->y, callout->y) - 7, callout->text);
        return;
    }
    add_line(svg, "guide", x, TOP, x, HEIGHT - BOTTOM);
    bool fits_on_the_right = x + LETTER_WIDTH * (double)strlen(callout->text) <= WIDTH - RIGHT;
    if (fits_on_the_right)
        add_label(svg, "note", x + 5, HEIGHT - BOTTOM - 7, callout->text);
    else
        add_label(svg, "end note", x - 5, HEIGHT - BOTTOM - 7, callout->text);
}

static void add_key(Text *legend, int colour, const char *mark, const char *name) {
    text_add(legend, "<span class=\"key\"><span class=\"c%d\">%s</span> ", colour, mark);
    text_add_html(legend, name);
    text_add(legend, "</span>\n");
}

static void draw_chart(Document *document, const Chart *chart) {
    Text svg = figure_begin(chart->title, HEIGHT), legend = {0};
    add_x_axis(&svg, &chart->x, LEFT, TOP, HEIGHT);
    add_y_axis(&svg, &chart->y);
    int colour = -1;
    for (const Trace *trace = chart->traces; trace < chart->traces + chart->trace_count; trace++) {
        if (trace->stroke != STROKE_GUIDE || colour < 0)
            colour = (colour + 1) % COLOURS;
        add_trace(&svg, chart, trace, colour);
        if (trace->name)
            add_key(&legend, colour, "&#9679;", trace->name);
    }
    for (size_t i = 0; i < chart->callout_count; i++)
        add_callout(&svg, chart, &chart->callouts[i]);
    figure_end(document, &svg, text_string(&legend));
    text_free(&legend);
}

void doc_chart(Document *document, Chart chart) {
    if (document->markup == MARKUP_HTML) {
        if (chart_fit(&chart))
            draw_chart(document, &chart);
        chart_free(&chart);
        return;
    }
    Text plot = {0};
    plot_chart(&plot, chart, GLYPHS_UNICODE);
    if (plot.length)
        doc_code(document, plot.data);
    text_free(&plot);
}

void doc_bars(Document *document, const char *title, const char *axis_title, const Bar bars[],
              size_t count) {
    if (!count)
        return;
    if (document->markup == MARKUP_MARKDOWN) {
        doc_paragraph(document, "%s, as a fraction %s:", title, axis_title);
        for (size_t i = 0; i < count; i++)
            doc_item(document, bars[i].label, "%s", bars[i].figure);
        return;
    }
    enum { MARGIN = 8 };
    int height = (int)count * BAR_HEIGHT + BOTTOM + 4;
    Text svg = figure_begin(title, height);
    Axis axis = {axis_title, SCALE_LINEAR, 0, 100};
    add_x_axis(&svg, &axis, MARGIN, height - BOTTOM, height);
    for (size_t i = 0; i < count; i++) {
        double y = (double)i * BAR_HEIGHT;
        add_label(&svg, "plain", MARGIN, y + 13, bars[i].label);
        add_label(&svg, "end faint", WIDTH - RIGHT, y + 13, bars[i].figure);
        add_box(&svg, "band", MARGIN, y + 18, WIDTH - MARGIN - RIGHT, 9);
        add_box(&svg, "c0", MARGIN, y + 18, x_position(&axis, bars[i].pct, MARGIN) - MARGIN, 9);
    }
    figure_end(document, &svg, "");
}

static void add_dots(Text *svg, const Axis *axis, const char *class, Series dots, int left,
                     double y) {
    for (size_t i = 0; i < dots.count; i++)
        text_add(svg,
                 "<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" "
                 "r=\"3.5\"><title>%+.2f%%</title></circle>\n",
                 class, x_position(axis, dots.items[i], left), y, dots.items[i]);
}

static void draw_strips(Document *document, const char *title, const Strip strips[], size_t count) {
    enum { LABELS_WIDTH = 256, STRIP_HEIGHT = 19, LONGEST_LABEL = 34 };
    int height = (int)count * STRIP_HEIGHT + BOTTOM + 4;
    Text svg = figure_begin(title, height), legend = {0};
    Axis axis = {"from the answer (%)", SCALE_LINEAR, -6, 6};
    add_x_axis(&svg, &axis, LABELS_WIDTH, 0, height);
    for (size_t i = 0; i < count; i++) {
        double y = (double)i * STRIP_HEIGHT + 10,
               from = x_position(&axis, -strips[i].tolerance_pct, LABELS_WIDTH);
        char label[LONGEST_LABEL + 1];
        if (snprintf(label, sizeof label, "%s", strips[i].label) > LONGEST_LABEL)
            memset(label + LONGEST_LABEL - 3, '.', 3);
        add_label(&svg, "end", LABELS_WIDTH - 8, y + 4, label);
        add_box(&svg, "band", from, y - 6,
                x_position(&axis, strips[i].tolerance_pct, LABELS_WIDTH) - from, 12);
        add_dots(&svg, &axis, "c1 hollow", strips[i].earlier, LABELS_WIDTH, y);
        add_dots(&svg, &axis, "c0", strips[i].last, LABELS_WIDTH, y);
    }
    add_key(&legend, 1, "&#9675;", "an earlier estimate");
    add_key(&legend, 0, "&#9679;",
            "a method's final estimate. The band is the tolerance. An estimate beyond the axis is "
            "drawn at its edge.");
    figure_end(document, &svg, legend.data);
    text_free(&legend);
}

/* A long list is split evenly over several figures, so that an axis is always in view. */
void doc_strips(Document *document, const char *title, const Strip strips[], size_t count) {
    enum { MOST_STRIPS = 20 };
    size_t figures = (count + MOST_STRIPS - 1) / MOST_STRIPS;
    for (size_t i = 0; i < figures && document->markup == MARKUP_HTML; i++) {
        size_t first = i * count / figures;
        char *caption = figures > 1 ? format_string("%s (%zu of %zu)", title, i + 1, figures)
                                    : copy_string(title);
        draw_strips(document, caption, strips + first, (i + 1) * count / figures - first);
        free(caption);
    }
}
