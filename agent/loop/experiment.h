/* Carrying an action out: rendering its points, and running each on the worker. */
#ifndef SONDE_EXPERIMENT_H
#define SONDE_EXPERIMENT_H

#include "agent/loop/loop.h"

/* Puts "points", or a "rejection" if the action cannot be rendered, into the event. */
void experiment_conduct(Loop *loop, const Observation *pending, bool skip, json_t *event);
/* What an earlier observation's first point reads now, in the reducers' terms; NaN if it gives
 * nothing. This is not recorded. */
double experiment_spot_check(Loop *loop, const Observation *earlier);
/* The parameters of one of the action's points; a single point has index 0. */
bool experiment_parameters(const Action *action, const Values *known, size_t index,
                           Values *parameters, Error *error);
/* Whether every point of the action can be rendered. */
bool experiment_is_valid(const Ledger *ledger, const Action *action, Error *error);

#endif
