/* The targets of --all: every quantity that the GPU in hand can give. */
#ifndef SONDE_ALL_TARGETS_H
#define SONDE_ALL_TARGETS_H

#include "agent/loop/loop.h"

/* `device` is the worker's description; without one, nothing is left out. */
bool spec_add_all_targets(Spec *spec, const Catalogue *catalogue, json_t *device, Error *error);
/* Takes from its targets what the measurements show the chip to lack. */
void leave_out_absent_targets(Loop *loop);

#endif
