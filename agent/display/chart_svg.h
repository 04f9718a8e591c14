/* Adds figures to a report. HTML gets inline SVG, coloured by the page's style sheet. Markdown gets
 * a chart drawn in characters, and bars as a list. */
#ifndef SONDE_CHART_SVG_H
#define SONDE_CHART_SVG_H

#include "agent/display/chart.h"
#include "agent/display/document.h"

/* Adds the chart, unless it has nothing to draw, and frees it. */
void doc_chart(Document *document, Chart chart);

typedef struct {
    char label[96];
    char figure[96]; /* the value in words, shown beside the bar */
    double pct;
} Bar;
/* Adds horizontal bars from 0 to 100. `axis` continues the phrase "as a fraction". */
void doc_bars(Document *document, const char *title, const char *axis, const Bar bars[],
              size_t count);

/* One row of dots: how far each estimate of a quantity lies from its answer, in percent. */
typedef struct {
    const char *label;
    double tolerance_pct;
    Series earlier; /* estimates that were later refined */
    Series last;    /* each method's final estimate */
} Strip;
/* Adds nothing to a Markdown document. */
void doc_strips(Document *document, const char *title, const Strip strips[], size_t count);

#endif
