/* The charts of a run. A chart is empty, and is left out, if the run did not measure what it shows.
 */
#ifndef SONDE_RUN_CHARTS_H
#define SONDE_RUN_CHARTS_H

#include "agent/display/chart_svg.h"
#include "agent/ledger/ledger.h"

/* Latency against working set, for each method of the quantity with that id. */
Chart latency_curve_chart(const Ledger *ledger, const char *id);
Chart measured_roofline_chart(const Ledger *ledger);
/* Adds all the figures. Markdown gets only the L2 curve, the roofline and the limit bars. */
void write_run_figures(Document *document, const Ledger *ledger);

#endif
