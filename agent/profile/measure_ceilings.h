/* Measures a card's roofs on the spot, with the loop that 'sonde run' uses. */
#ifndef SONDE_MEASURE_CEILINGS_H
#define SONDE_MEASURE_CEILINGS_H

#include "agent/diagnose/roofline.h"
#include "runtime/worker/client.h"

/* The transcript goes into `directory`, which --ceilings can name later. */
bool ceilings_measure(Worker *worker, const char *directory, Ceilings *ceilings, Error *error);

#endif
