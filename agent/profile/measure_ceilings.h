/* Measures a GPU's roofline ceilings for a profile, with the same loop that 'sonde run' uses. */
#ifndef SONDE_MEASURE_CEILINGS_H
#define SONDE_MEASURE_CEILINGS_H

#include "agent/diagnose/ceilings.h"
#include "runtime/worker/client.h"

/* The run is recorded in `directory`, which a later command can name with --ceilings. */
bool measure_quietly(Worker *worker, const StringList *quantities, const char *directory,
                     Error *error);
/* Does so for the quantities that give the ceilings, and reads those. */
bool ceilings_measure(Worker *worker, const char *directory, Ceilings *ceilings, Error *error);

#endif
