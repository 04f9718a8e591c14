/* Small plots made of characters, for a terminal or a block of code. */
#ifndef SONDE_CHART_TEXT_H
#define SONDE_CHART_TEXT_H

#include "agent/report/chart.h"
#include "runtime/base/json.h"

typedef enum { GLYPHS_ASCII, GLYPHS_UNICODE } Glyphs;

/* What the user's locale can show. */
Glyphs terminal_glyphs(void);
/* Frees the chart, and adds nothing if it is empty. */
void plot_chart(Text *text, Chart chart, Glyphs glyphs);
void print_chart(FILE *stream, Chart chart);
/* A diagnosis's "timeline". */
void plot_timeline(Text *text, json_t *timeline, double duration_ns, Glyphs glyphs);

#endif
