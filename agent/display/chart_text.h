/* Small plots made of characters, for a terminal or a block of code. */
#ifndef SONDE_CHART_TEXT_H
#define SONDE_CHART_TEXT_H

#include "agent/display/chart.h"

typedef enum { GLYPHS_ASCII, GLYPHS_UNICODE } Glyphs;

/* Unicode if the user's locale is UTF-8, and otherwise ASCII. */
Glyphs terminal_glyphs(void);
/* Adds the chart to the text, unless it has nothing to draw, and frees it. */
void plot_chart(Text *text, Chart chart, Glyphs glyphs);
/* Prints the chart after an empty line, in the terminal's glyphs, and frees it. */
void print_chart(FILE *stream, Chart chart);

#endif
