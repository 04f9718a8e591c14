/* The handlers of transcript events, for the table in events.c. Each changes the ledger as its
 * event says, or sets the error in `fields`. Code outside this folder calls ledger_apply instead.
 */
#ifndef SONDE_EVENTS_H
#define SONDE_EVENTS_H

#include "agent/ledger/ledger.h"

/* Stores a reference to the event, which may be NULL, and releases what the slot held before. */
void event_keep(json_t **slot, json_t *event);
/* Returns the quantity that the event's "quantity" key names, or sets the error and returns NULL.
 */
const Quantity *event_quantity(const Ledger *ledger, Fields fields);

/* These handlers are in measurement_events.c. */
void apply_action(Ledger *ledger, Fields fields);
void apply_observation(Ledger *ledger, Fields fields);
void apply_verdict(Ledger *ledger, Fields fields);
void apply_counters(Ledger *ledger, Fields fields);
void apply_profile(Ledger *ledger, Fields fields);
void apply_conclusion(Ledger *ledger, Fields fields);

/* These handlers are in model_events.c. */
void apply_model(Ledger *ledger, Fields fields);
void apply_reply(Ledger *ledger, Fields fields);
void apply_result(Ledger *ledger, Fields fields);
void apply_follow_up(Ledger *ledger, Fields fields);
void apply_hint(Ledger *ledger, Fields fields);

#endif
