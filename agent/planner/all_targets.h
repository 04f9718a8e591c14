/* The targets of --all: every quantity that can be measured on the GPU in use. A quantity that this
 * GPU cannot give is left out with a reason, so that it does not count as a failed target. */
#ifndef SONDE_ALL_TARGETS_H
#define SONDE_ALL_TARGETS_H

#include "agent/loop/loop.h"

/* Adds those quantities to the spec as optional targets. `device` is the worker's description of
 * the GPU; if it is NULL, no quantity is left out. */
bool spec_add_all_targets(Spec *spec, const Catalogue *catalogue, json_t *device, Error *error);
/* Whether the quantity is one of the link to the GPU that --peer names. */
bool quantity_needs_peer(const Catalogue *catalogue, const Quantity *quantity);
/* Removes each optional target that the run's measurements have shown this GPU not to have. */
void leave_out_absent_targets(Loop *loop);

#endif
