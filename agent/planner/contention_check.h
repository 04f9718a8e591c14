/* Looking for another process on the GPU. sharing.h says what follows from a sighting. */
#ifndef SONDE_CONTENTION_CHECK_H
#define SONDE_CONTENTION_CHECK_H

#include "agent/loop/loop.h"

/* Looks, unless it has just done so or the templates are hidden. */
void contention_check(Loop *loop);
/* The same, if the quantity is one that a neighbour would spoil. */
void contention_check_for(Loop *loop, const Quantity *quantity);
/* The same, if much has run since the last look: a neighbour could come and go in between. */
void contention_check_if_due(Loop *loop, const Quantity *quantity);
/* Concludes from all the looks that were taken. */
void contention_conclude(Loop *loop);

#endif
