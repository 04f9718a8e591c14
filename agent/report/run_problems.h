/* The section of a run's report that lists its caveats: each answer that is not verified or that
 * rests on something uncertain, what was left out, and the checks that did not run. */
#ifndef SONDE_RUN_PROBLEMS_H
#define SONDE_RUN_PROBLEMS_H

#include "agent/display/document.h"
#include "agent/environment/findings.h"

void write_caveats_section(Document *document, const Ledger *ledger,
                           const Environment *environment);

#endif
