/* What a run has to show in pictures. Each is empty if the run did not measure its part. */
#ifndef SONDE_RUN_CHARTS_H
#define SONDE_RUN_CHARTS_H

#include "agent/ledger/ledger.h"
#include "agent/report/chart_svg.h"

/* The latency curves behind the quantity of that id. */
Chart curve_chart(const Ledger *ledger, const char *id);
Chart roofline_chart(const Ledger *ledger);
Chart ladder_chart(const Ledger *ledger);
Chart clock_chart(const Ledger *ledger);
void write_limits(Document *document, const Ledger *ledger);
void write_convergence(Document *document, const Ledger *ledger);

#endif
