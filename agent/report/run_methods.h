/* The part of a run's report that says how its answers were found and checked. A page folds its
 * detail away. Markdown cannot, so with many targets it is brief: a target gets a table's row, and
 * only a few get a paragraph. */
#ifndef SONDE_RUN_METHODS_H
#define SONDE_RUN_METHODS_H

#include "agent/ledger/ledger.h"
#include "agent/report/document.h"

bool report_is_brief(const Document *document, const Ledger *ledger);
/* Two cells: each method with its value, and their gap beside the one allowed. */
void write_method_cells(Document *document, const Ledger *ledger, const Target *target);
/* Each is a section; `evidence` is the ledger's. */
void write_methods(Document *document, const Ledger *ledger, json_t *evidence);
void write_checks(Document *document, const Ledger *ledger, json_t *evidence);

#endif
