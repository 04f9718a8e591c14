/* Running on this card what was observed on another. */
#ifndef SONDE_RERUN_H
#define SONDE_RERUN_H

#include "agent/loop/loop.h"

/* This card's counterparts of the observations, which may belong to another ledger. Each is run
 * once only, and a search goes on from there if this card needs more. */
Observations rerun_observations(Loop *loop, const Observations *earlier);
/* After a move to another card: draws each earlier conclusion anew, or leaves it open if it no
 * longer holds as well. */
void rerun_conclusions(Loop *loop);
/* Runs all that another ledger's conclusions cite, and draws them anew. */
void rerun_recording(Loop *loop, const Ledger *recording);
/* A method, as in a quantity's file, that would repeat what one probe's observations did. */
json_t *method_from_observations(const Quantity *quantity, const Observations *observations);

#endif
