/* Saves the probes and quantities that a model wrote under templates/ in the run directory, so that
 * a later run can load them with --templates. If a file cannot be written, the loop stops. */
#ifndef SONDE_SAVE_TEMPLATES_H
#define SONDE_SAVE_TEMPLATES_H

#include "agent/loop/loop.h"

void save_quantity(Loop *loop, const Quantity *quantity);
/* Saves the source and the manifest. Under "measures", the manifest gains a method for each
 * quantity whose verified or measured value the probe has supported so far. */
void save_probe(Loop *loop, const Probe *probe);

#endif
