/* report.md and report.html of a run: pure functions of the ledger. */
#ifndef SONDE_RUN_REPORT_H
#define SONDE_RUN_REPORT_H

#include "agent/ledger/ledger.h"
#include "agent/report/document.h"

/* `evidence` is the ledger's. The caller frees the text. */
char *run_report(const Ledger *ledger, json_t *evidence, Markup markup);

#endif
