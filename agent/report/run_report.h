/* A run's report, for report.md or report.html. It depends only on the ledger, so a replay writes
 * the same text. */
#ifndef SONDE_RUN_REPORT_H
#define SONDE_RUN_REPORT_H

#include "agent/display/document.h"
#include "agent/ledger/ledger.h"

/* The caller frees the text.  */
char *run_report(const Ledger *ledger, Markup markup);

#endif
