/* What a model is told: its instructions, its task, and compact accounts of what happened. */
#ifndef SONDE_PROMPT_H
#define SONDE_PROMPT_H

#include "agent/loop/loop.h"

/* Puts "system", "task", "text_calling" and "tools" into the event. */
void briefing_put(json_t *event, const Loop *loop);
/* `catalogue` is NULL to leave the templates out. */
void brief_quantity(const Quantity *quantity, const Catalogue *catalogue, Text *text);
/* What one search found. */
void brief_trail(const Ledger *ledger, const Quantity *quantity, const Observations *history,
                 Text *text);
/* Where the run stands. It holds all that a model needs when older turns are left out. */
void brief_standing(const Ledger *ledger, Text *text);

#endif
