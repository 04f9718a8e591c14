/* The sections of a run's report that say how each answer was measured and checked.
 *
 * HTML folds the details away, but Markdown cannot. So a Markdown report of many targets is brief:
 * each target gets a row of a table, and only a few get a paragraph. */
#ifndef SONDE_RUN_METHODS_H
#define SONDE_RUN_METHODS_H

#include "agent/display/document.h"
#include "agent/results/answer.h"

bool report_is_brief(const Document *document, const Ledger *ledger);
/* Adds two cells to a brief report's table: each method with its value, and the largest difference
 * between them beside the tolerance. */
void write_method_cells(Document *document, const Ledger *ledger, const Target *target,
                        Answer answer);
void write_methods_section(Document *document, const Ledger *ledger);
void write_checks_section(Document *document, const Ledger *ledger);

#endif
