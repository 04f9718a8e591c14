/* Measures a GPU's roofline ceilings for a profile, with the same loop that 'sonde run' uses. */
#ifndef SONDE_MEASURE_CEILINGS_H
#define SONDE_MEASURE_CEILINGS_H

#include "agent/diagnose/ceilings.h"
#include "runtime/worker/client.h"

/* The run is recorded in `directory`, which a later command can name with --ceilings. */
bool ceilings_measure(Worker *worker, const char *directory, Ceilings *ceilings, Error *error);

#endif
