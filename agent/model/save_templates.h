/* Saves what a model wrote under templates/ in the run directory, for use with --templates. */
#ifndef SONDE_SAVE_TEMPLATES_H
#define SONDE_SAVE_TEMPLATES_H

#include "agent/loop/loop.h"

void save_quantity(Loop *loop, const Quantity *quantity);
/* The probe's manifest names the methods in which it has served a conclusion so far. */
void save_probe(Loop *loop, const Probe *probe);

#endif
