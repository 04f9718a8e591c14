/* The parts of a run's report that show the machine code that was timed. */
#ifndef SONDE_RUN_LOOPS_H
#define SONDE_RUN_LOOPS_H

#include "agent/display/document.h"
#include "agent/ledger/ledger.h"

/* Adds a kernel's source with its listing, which may be NULL. HTML sets them side by side. */
void write_source_and_listing(Document *document, const char *source, const char *listing);
/* Adds the timed loop of each method that a value rests on, for as long as Markdown has room. Call
 * this last, so that the room is known. */
void write_timed_loops(Document *document, const Ledger *ledger);

#endif
