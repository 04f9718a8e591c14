/* Draws a chart on a small grid of cells, and prints one character for each cell.  */
#include "agent/display/chart_text.h"

#include <math.h>
#include <string.h>

#include "agent/common/terminal.h"
#include "runtime/base/memory.h"

enum {
    PLOT_COLUMNS = 62,
    ROWS = 9,
    MARGIN = 9 /* the columns for the labels of the y axis */
};

Glyphs terminal_glyphs(void) {
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *locale = getenv(names[i]);
        if (locale && *locale)
            return strcasestr(locale, "utf") ? GLYPHS_UNICODE : GLYPHS_ASCII;
    }
    return GLYPHS_ASCII;
}

/* A cell shows nothing, a vertical line, the first trace, a later trace, or a single marked point.
 */
typedef enum { CELL_EMPTY, CELL_RULE, CELL_FIRST, CELL_SECOND, CELL_POINT } Cell;
typedef Cell Canvas[ROWS][PLOT_COLUMNS];

static const char *const CELL_GLYPHS[][CELL_POINT + 1] = {
    [GLYPHS_ASCII] = {" ", ":", "*", ".", "O"}, [GLYPHS_UNICODE] = {" ", "┊", "•", "·", "◉"}};

static int column_of(const Chart *chart, double x) {
    return (int)lround(axis_share(&chart->x, x) * (PLOT_COLUMNS - 1));
}

/* The first trace stays on top of the others; only a single point covers it. */
static void mark(Canvas canvas, int column, double height, Cell cell) {
    Cell *at = &canvas[lround(height * (ROWS - 1))][column];
    if (*at != CELL_FIRST || cell == CELL_POINT)
        *at = cell;
}

static void draw_trace(Canvas canvas, const Chart *chart, const Trace *trace, Cell cell) {
    for (size_t i = 0; i < trace->x.count; i++) {
        bool joins_previous = i > 0 && trace->stroke != STROKE_DOTS;
        size_t before = joins_previous ? i - 1 : i;
        int from = column_of(chart, trace->x.items[before]),
            to = column_of(chart, trace->x.items[i]);
        double start = axis_share(&chart->y, trace->y.items[before]),
               end = axis_share(&chart->y, trace->y.items[i]);
        for (int column = from; column < to; column++)
            mark(canvas, column, start + (end - start) * (column - from) / (to - from), cell);
        mark(canvas, to, end, cell);
    }
}

static void add_rows(Text *text, const Chart *chart, Canvas canvas, Glyphs glyphs) {
    double ticks[MAX_TICKS];
    size_t count = axis_ticks(&chart->y, ticks);
    for (int row = ROWS; row-- > 0;) {
        TickLabel label = {""};
        for (size_t i = 0; i < count; i++)
            if (lround(axis_share(&chart->y, ticks[i]) * (ROWS - 1)) == row)
                label = axis_label(&chart->y, ticks[i]);
        text_add(text, "%*.*s |", MARGIN - 2, MARGIN - 2, label.text);
        int last = PLOT_COLUMNS;
        while (last && canvas[row][last - 1] == CELL_EMPTY)
            last--;
        for (int column = 0; column < last; column++)
            text_add(text, "%s", CELL_GLYPHS[glyphs][canvas[row][column]]);
        text_add(text, "\n");
    }
}

static void add_x_axis(Text *text, const Chart *chart) {
    double ticks[MAX_TICKS];
    char rule[PLOT_COLUMNS + 1] = "";
    Text labels = {0};
    memset(rule, '-', PLOT_COLUMNS);
    for (size_t i = 0, count = axis_ticks(&chart->x, ticks); i < count; i++) {
        int column = column_of(chart, ticks[i]);
        TickLabel label = axis_label(&chart->x, ticks[i]);
        int gap = MARGIN + column - (int)strlen(label.text) / 2 - (int)labels.length;
        rule[column] = '+';
        if (gap > 0)
            text_add(&labels, "%*s%s", gap, "", label.text);
    }
    text_add(text, "%*s%s\n%s\n", MARGIN, "+", rule, text_string(&labels));
    text_free(&labels);
}

static void add_key(Text *text, const char *glyph, const char *words) {
    char *line = one_line(words, PLOT_COLUMNS);
    text_add(text, "%*s%s %s\n", MARGIN, "", glyph, line);
    free(line);
}

static Cell cell_for(const Chart *chart, const Trace *trace) {
    if (trace->x.count == 1)
        return CELL_POINT;
    return trace == chart->traces ? CELL_FIRST : CELL_SECOND;
}

/* Labels of single points do not fit in a plot of characters, so only vertical lines are drawn. */
static void draw_chart(Text *text, const Chart *chart, Glyphs glyphs) {
    Canvas canvas = {{CELL_EMPTY}};
    Text keys = {0};
    for (size_t i = 0; i < chart->callout_count; i++) {
        const Callout *callout = &chart->callouts[i];
        if (!isnan(callout->y))
            continue;
        for (int row = 0; row < ROWS; row++)
            canvas[row][column_of(chart, callout->x)] = CELL_RULE;
        add_key(&keys, CELL_GLYPHS[glyphs][CELL_RULE], callout->text);
    }
    for (const Trace *trace = chart->traces; trace < chart->traces + chart->trace_count; trace++) {
        Cell cell = cell_for(chart, trace);
        if (trace->stroke != STROKE_GUIDE)
            draw_trace(canvas, chart, trace, cell);
        if (trace->name)
            add_key(&keys, CELL_GLYPHS[glyphs][cell], trace->name);
    }
    text_add(text, "%s: %s by %s\n", chart->title, chart->y.title, chart->x.title);
    add_rows(text, chart, canvas, glyphs);
    add_x_axis(text, chart);
    text_add(text, "%s", text_string(&keys));
    text_free(&keys);
}

void plot_chart(Text *text, Chart chart, Glyphs glyphs) {
    if (chart_fit(&chart))
        draw_chart(text, &chart, glyphs);
    chart_free(&chart);
}

void print_chart(FILE *stream, Chart chart) {
    Text plot = {0};
    plot_chart(&plot, chart, terminal_glyphs());
    if (plot.length)
        print_plain(stream, "\n%s", plot.data);
    text_free(&plot);
}
