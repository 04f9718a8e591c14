/* Figures for a report. A page gets inline SVG, coloured by its style sheet; Markdown gets the same
 * in characters or as a table. */
#ifndef SONDE_CHART_SVG_H
#define SONDE_CHART_SVG_H

#include "agent/report/chart.h"
#include "agent/report/document.h"

/* Frees the chart. One with nothing to draw is left out. */
void doc_chart(Document *document, Chart chart);

typedef struct {
    char label[96], figure[96];
    double pct;
} Bar;
/* The axis runs from 0 to 100. */
void doc_bars(Document *document, const char *title, const char *axis, const Bar bars[],
              size_t count);

/* One quantity's estimates, in percent from its answer. */
typedef struct {
    const char *label;
    double tolerance_pct;
    Series earlier, last; /* the latter are each method's last */
} Strip;
/* Only for a page. */
void doc_strips(Document *document, const char *title, const Strip strips[], size_t count);

#endif
