/* The texts that a language model is given: its instructions, its task, and short accounts of what
 * has happened in the run. The fixed parts are the files in templates/prompts. */
#ifndef SONDE_PROMPT_H
#define SONDE_PROMPT_H

#include "agent/loop/loop.h"

/* Puts the keys "system", "task", "text_calling" and "tools" into a "model" event. */
void briefing_put(json_t *event, const Loop *loop);
/* Describes a quantity and the catalogue's probes for it. If `catalogue` is NULL, it gives the
 * rules that a new probe of the quantity must meet instead of those probes. */
void brief_quantity(const Quantity *quantity, const Catalogue *catalogue, Text *text);
/* Describes the points and the estimate of one search. `history` must not be empty. */
void brief_search(const Ledger *ledger, const Quantity *quantity, const Observations *history,
                  Text *text);
/* Adds the machine code of a timed loop, under a heading. */
void brief_listing(const char *listing, Text *text);
/* Lists the state of each target, the concluded values, and the estimates that are not concluded
 * yet. This lets a model carry on when older turns no longer fit in its context. */
void brief_run_state(const Ledger *ledger, Text *text);

#endif
