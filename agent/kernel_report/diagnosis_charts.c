/* Turns parts of a Diagnosis into the data of chart.h. The timeline in characters is drawn here,
 * with block elements that show eight heights in one line of text. */
#include "agent/kernel_report/diagnosis_charts.h"

#include <math.h>

#include "agent/common/terminal.h"
#include "runtime/base/memory.h"

/* The first row of a timeline, which is the SMs' activity, gets several lines of text. */
enum { LEVELS_PER_LINE = 8, FIRST_ROW_LINES = 4 };

Chart kernel_roofline_chart(const Roofline *roofline) {
    /* Both axes are logarithmic, so a kernel that does no arithmetic has no place on the chart. */
    if (!roofline->precision || !(roofline->flops > 0 && roofline->dram_bytes >= 0))
        return chart_roofline(NAN, NAN, "", NAN, NAN);
    return chart_roofline(roofline->memory.value, roofline->compute.value,
                          roofline->precision->name, roofline->flops / roofline->dram_bytes,
                          roofline->flops);
}

Chart kernel_timeline_chart(const Diagnosis *diagnosis) {
    const Timeline *timeline = &diagnosis->timeline;
    bool is_timed = !isnan(diagnosis->duration_ns);
    double span = is_timed ? diagnosis->duration_ns / 1e3 : 100;
    Chart chart = chart_new("Timeline", is_timed ? "time (us)" : "of the launch (%)", SCALE_LINEAR,
                            "utilisation (%)", SCALE_LINEAR);
    chart.x.low = chart.y.low = 0;
    chart.y.high = 100;
    for (const TimelineRow *row = timeline->rows; row < timeline->rows + timeline->row_count;
         row++) {
        chart_trace(&chart, STROKE_LINE, row->track->title);
        for (size_t i = 0; i < TIMELINE_COLUMNS; i++)
            chart_point(&chart, span * ((double)i + 0.5) / TIMELINE_COLUMNS, row->pct[i]);
    }
    if (timeline->has_tail)
        chart_callout(&chart, span * (1 - timeline->tail.share_pct / 100), NAN,
                      copy_string("the tail begins"));
    return chart;
}

static void draw_row(Text *text, const TimelineRow *row, int lines, Glyphs glyphs) {
    static const char *const bars[][LEVELS_PER_LINE + 1] = {
        [GLYPHS_ASCII] = {" ", "_", ".", ":", "-", "=", "+", "*", "#"},
        [GLYPHS_UNICODE] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    for (int line = lines - 1; line >= 0; line--) {
        text_add(text, "  %-13s |", line == lines - 1 ? row->track->title : "");
        for (size_t i = 0; i < TIMELINE_COLUMNS; i++) {
            double height = round(row->pct[i] / 100 * lines * LEVELS_PER_LINE);
            if (row->pct[i] >= 0.5) /* A little activity must not look like none. */
                height = fmax(height, 1);
            double level = fmin(fmax(height - line * LEVELS_PER_LINE, 0), LEVELS_PER_LINE);
            text_add(text, "%s", bars[glyphs][(int)level]);
        }
        text_add(text, "|\n");
    }
}

void draw_timeline_bars(Text *text, const Diagnosis *diagnosis, Glyphs glyphs) {
    const Timeline *timeline = &diagnosis->timeline;
    for (size_t i = 0; i < timeline->row_count; i++)
        draw_row(text, &timeline->rows[i], i == 0 ? FIRST_ROW_LINES : 1, glyphs);
    text_add(text, "  %-13s 0%*s\n", "(0 to 100%)", TIMELINE_COLUMNS + 1,
             isnan(diagnosis->duration_ns) ? "end" : time_of(diagnosis->duration_ns).text);
}

static int largest_first(const void *left, const void *right) {
    const Bar *a = left, *b = right;
    return (a->pct < b->pct) - (a->pct > b->pct);
}

Bar *stall_bars(const Facts *facts, size_t *count) {
    ShownFacts stalls = facts->ruleset->stalls;
    Bar *bars = allocate(stalls.count + 1, sizeof *bars);
    double rest_pct = 100;
    *count = 0;
    for (size_t i = 0; i < stalls.count; i++) {
        double pct = facts->values[stalls.items[i].slot];
        if (pct >= 1) {
            Bar *bar = &bars[(*count)++];
            bar->pct = pct;
            snprintf(bar->label, sizeof bar->label, "%s", stalls.items[i].title);
            rest_pct -= pct;
        }
    }
    qsort(bars, *count, sizeof *bars, largest_first);
    if (*count && rest_pct >= 1)
        bars[(*count)++] = (Bar){.label = "issuing, or another reason", .pct = rest_pct};
    for (size_t i = 0; i < *count; i++)
        snprintf(bars[i].figure, sizeof bars[i].figure, "%.1f%%", bars[i].pct);
    return bars;
}
